//! Keeps an allocator within its `pool_size`.
//!
//! An account is one counter, changed only by read-modify-writes that check the limit. It publishes no other memory,
//! so they are Relaxed.

#![forbid(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ThreadId};

use crate::fork_safe::ForkSafe;

/// The bytes in use. Blocks keep it alive, since they may be freed after their allocator is destroyed.
type Account = Arc<AtomicUsize>;

pub(super) struct Pool {
    limit: usize,
    accounts: Accounts,
}

enum Accounts {
    Shared(Account),
    PerThread(ForkSafe<Vec<(ThreadId, Account)>>),
}

/// Bytes taken from a pool. Dropping it gives them back.
pub(super) struct Charge {
    account: Account,
    bytes: usize,
}

impl Pool {
    pub fn new(limit: usize, per_thread: bool) -> Self {
        let accounts =
            if per_thread { Accounts::PerThread(ForkSafe::default()) } else { Accounts::Shared(Arc::default()) };
        Self { limit, accounts }
    }

    /// Takes `bytes` if they fit, counting as free those of a block that the new one is `replacing`.
    pub fn charge(&self, bytes: usize, replacing: Option<&Charge>) -> Option<Charge> {
        let account = self.account();
        let credit = replacing.filter(|old| Arc::ptr_eq(&old.account, &account)).map_or(0, |old| old.bytes);
        let add = |used: usize| used.checked_add(bytes).filter(|total| total - credit <= self.limit);
        account.fetch_update(Relaxed, Relaxed, add).ok()?;
        Some(Charge { account, bytes })
    }

    fn account(&self) -> Account {
        let (accounts, me) = match &self.accounts {
            Accounts::Shared(account) => return account.clone(),
            Accounts::PerThread(accounts) => (accounts, thread::current().id()),
        };
        accounts.with(|accounts| {
            if let Some((_, account)) = accounts.iter().find(|(owner, _)| *owner == me) {
                return account.clone();
            }
            // Forget the accounts that no block is charged to, or threads that come and go would fill the list.
            accounts.retain(|(_, account)| Arc::strong_count(account) > 1);
            accounts.push_mut((me, Account::default())).1.clone()
        })
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.account.fetch_sub(self.bytes, Relaxed);
    }
}
