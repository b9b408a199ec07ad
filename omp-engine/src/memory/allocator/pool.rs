//! Keeps an allocator within its `pool_size`.
//!
//! An account is one counter, changed only by read-modify-writes that check the limit. It publishes no other memory,
//! so they are Relaxed.

#![forbid(unsafe_code)]

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ThreadId};

use crate::fork_safe::ForkSafe;

/// The bytes in use. Blocks may be freed after their allocator is destroyed, and to count references would double the
/// contended updates. So an account is never freed, but used again once it is closed and empty.
type Account = &'static AtomicUsize;

static CLOSED: ForkSafe<ClosedAccounts> = ForkSafe::new(ClosedAccounts(VecDeque::new()));

struct ClosedAccounts(VecDeque<Account>);

impl ClosedAccounts {
    fn open(&mut self) -> Account {
        // One whose blocks have leaked must not hide those behind it.
        self.take_oldest().or_else(|| self.take_oldest()).unwrap_or_else(|| Box::leak(Box::default()))
    }

    fn take_oldest(&mut self) -> Option<Account> {
        let account = self.0.pop_front()?;
        if is_empty(account) {
            return Some(account);
        }
        self.0.push_back(account);
        None
    }
}

fn is_empty(account: Account) -> bool {
    account.load(Relaxed) == 0
}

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
        let accounts = match per_thread {
            true => Accounts::PerThread(ForkSafe::default()),
            false => Accounts::Shared(CLOSED.with(ClosedAccounts::open)),
        };
        Self { limit, accounts }
    }

    /// Takes `bytes` if they fit, counting as free those of a block that the new one is `replacing`.
    pub fn charge(&self, bytes: usize, replacing: Option<&Charge>) -> Option<Charge> {
        let charge = |account: Account| {
            let credit = replacing.filter(|old| std::ptr::eq(old.account, account)).map_or(0, |old| old.bytes);
            let add = |used: usize| used.checked_add(bytes).filter(|total| total - credit <= self.limit);
            account.fetch_update(Relaxed, Relaxed, add).ok().map(|_| Charge { account, bytes })
        };
        let (accounts, me) = match &self.accounts {
            Accounts::Shared(account) => return charge(account),
            Accounts::PerThread(accounts) => (accounts, thread::current().id()),
        };
        accounts.with_other(&CLOSED, |accounts, closed| {
            if let Some((_, account)) = accounts.iter().find(|(owner, _)| *owner == me) {
                return charge(account);
            }
            // Threads that come and go would otherwise fill the list.
            closed.0.extend(accounts.extract_if(.., |(_, account)| is_empty(account)).map(|(_, account)| account));
            charge(accounts.push_mut((me, closed.open())).1)
        })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        match &self.accounts {
            Accounts::Shared(account) => CLOSED.with(|closed| closed.0.push_back(account)),
            Accounts::PerThread(accounts) => {
                accounts.with_other(&CLOSED, |accounts, closed| closed.0.extend(accounts.iter().map(|it| it.1)));
            }
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.account.fetch_sub(self.bytes, Relaxed);
    }
}
