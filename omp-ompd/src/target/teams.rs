//! Teams, their members, and the regions that they serve.

use omp_layout::{At, Member, Task, Team};

use super::{Memory, Target, chain, find};
use crate::{Error, Result};

/// Above any that the runtime makes.
const MAX_TEAM_SIZE: u64 = 1 << 20;

/// One parallel region, serialized or not, or the implicit one around an initial task.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Region {
    /// The team that serves it.
    pub team: At<Team>,
    /// Tells it from that team's other regions.
    pub number: u64,
}

impl<M: Memory> Target<M> {
    /// The member's team.
    pub fn team_of(&self, member: At<Member>) -> Result<At<Team>> {
        self.get(member, self.layout.member.team)
    }

    /// The number of threads in the team.
    pub fn size(&self, team: At<Team>) -> Result<u64> {
        let size = self.get(team, self.layout.team.size)?;
        if (1..=MAX_TEAM_SIZE).contains(&size) { Ok(size) } else { Err(Error::Damaged) }
    }

    /// A bound on the numbers of the team's members, its seats for free agents included.
    pub fn seats(&self, team: At<Team>) -> Result<u64> {
        let seats = self.size(team)?.max(self.get(team, self.layout.team.seats_end)?);
        if seats <= MAX_TEAM_SIZE { Ok(seats) } else { Err(Error::Damaged) }
    }

    /// Whether the member is a seat for a free agent.
    pub fn is_seat(&self, member: At<Member>) -> Result<bool> {
        let (team, fields) = (self.team_of(member)?, &self.layout.team);
        let seats = self.get(team, fields.first_seat)?..self.get(team, fields.seats_end)?;
        Ok(seats.contains(&self.get(member, self.layout.member.num)?))
    }

    /// What `omp_get_thread_num` returns on the member's thread.
    pub fn thread_num(&self, member: At<Member>) -> Result<i32> {
        Ok(self.get(member, self.layout.member.thread_num)? as i32)
    }

    /// Thread number `num` of the team.
    pub fn member(&self, team: At<Team>, num: u64) -> Result<At<Member>> {
        self.member_below(self.size(team)?, team, num)
    }

    /// Like [`Self::member`], for any number below [`Self::seats`].
    pub fn member_or_seat(&self, team: At<Team>, num: u64) -> Result<At<Member>> {
        self.member_below(self.seats(team)?, team, num)
    }

    fn member_below(&self, bound: u64, team: At<Team>, num: u64) -> Result<At<Member>> {
        if num >= bound {
            return Err(Error::BadInput);
        }
        self.element(self.get(team, self.layout.team.member_list)?, num, self.pointer_size()).map(At::from)
    }

    /// The member's implicit task.
    pub fn implicit_task(&self, member: At<Member>) -> At<Task> {
        self.within(member, self.layout.member.implicit)
    }

    /// The member, the one that started its team, and so on outwards.
    pub fn enclosing(&self, member: At<Member>) -> impl Iterator<Item = Result<At<Member>>> {
        chain(Ok(member), |member| self.get(self.team_of(member)?, self.layout.team.parent))
    }

    /// The initial team that the member's descends from, which knows its position in a league.
    pub fn initial_team(&self, member: At<Member>) -> Result<At<Team>> {
        let is_initial = |member| Ok(self.get(self.team_of(member)?, self.layout.team.level)? == 0);
        self.team_of(find(self.enclosing(member), is_initial)?.ok_or(Error::Damaged)?)
    }

    /// The member that has this one's place partition. A serialized region keeps the one that it was started in.
    pub fn placed_member(&self, member: At<Member>) -> Result<At<Member>> {
        let has_own = |member| {
            let (team, fields) = (self.team_of(member)?, &self.layout.team);
            Ok(self.is_seat(member)? || self.get(team, fields.level)? == 0 || self.get(team, fields.region)? != 0)
        };
        find(self.enclosing(member), has_own)?.ok_or(Error::Damaged)
    }

    /// The latest region of the member's team.
    pub fn region_of(&self, member: At<Member>) -> Result<Region> {
        let team = self.team_of(member)?;
        let number = match self.get(team, self.layout.team.region)? {
            0 => self.last_region(self.member(team, 0)?)?,
            number => number,
        };
        Ok(Region { team, number })
    }

    fn last_region(&self, member: At<Member>) -> Result<u64> {
        self.get(member, self.layout.member.region)
    }

    /// Whether the member has entered its team's latest region. Until then it holds what an earlier one left.
    /// A seat has, while its free agent is at work.
    pub fn has_started(&self, member: At<Member>) -> Result<bool> {
        if self.is_seat(member)? {
            let thread = self.get(member, self.layout.member.thread)?.non_null();
            return thread.map_or(Ok(false), |thread| Ok(!self.is_idle(thread)?));
        }
        Ok(self.last_region(member)? == self.region_of(member)?.number)
    }

    /// How many barriers of its region the member has passed.
    pub fn barriers_passed(&self, member: At<Member>) -> Result<u64> {
        if self.is_seat(member)? || self.get(self.team_of(member)?, self.layout.team.is_open)? != 0 {
            return Ok(0);
        }
        Ok(self.get(member, self.layout.member.phase)?.wrapping_sub(self.last_region(member)?))
    }

    /// Whether the region has not ended.
    pub fn is_running(&self, region: Region) -> Result<bool> {
        let primary = self.member(region.team, 0)?;
        let thread = self.get(primary, self.layout.member.thread)?;
        if self.region_of(primary)? != region || !self.is_alive(thread)? {
            return Ok(false);
        }
        // A free agent's own initial region goes on while it serves another team.
        if primary == self.get(thread, self.layout.thread.home)? {
            return Ok(true);
        }
        // The primary thread starts its workers before it enters the region itself. It may be running, so that is
        // asked first.
        if !self.has_started(primary)? {
            return Ok(true);
        }
        let innermost = self.get(thread, self.layout.thread.member)?;
        Ok(find(self.enclosing(innermost), |member| Ok(member == primary))?.is_some())
    }
}
