//! The lines that squeue and sacct print for jobs and steps.

use super::command::{Failure, PATIENCE, output, slurm};
use fabtop_model::time::{self, SECOND};
use fabtop_model::{Nanos, Span};

/// Both programs give the same fields. The name is last, since it may hold the separator.
const QUEUE_FIELDS: &str = "--format=%A|%i|%T|%S|%e|%N|%u|%j";
const STEP_FIELDS: &str = "--format=%i|%i|RUNNING|%S||%N|%u|%j";
const ACCOUNT_FIELDS: &str = "--format=JobIDRaw,JobID,State,Start,End,NodeList,User,JobName";

/// In these states, the end that squeue gives is only the time limit.
const UNFINISHED: [&str; 5] = [
    "RUNNING",
    "SUSPENDED",
    "CONFIGURING",
    "STOPPED",
    "SIGNALING",
];

/// No time zone is further from UTC.
const MAX_ZONE_OFFSET: Nanos = 14 * 3600 * SECOND;

/// One run of a job, of one component of it, or of a step.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// The plain number, which its processes find in `SLURM_JOB_ID`.
    pub number: String,
    /// The id as Slurm shows it, such as `12`, `12_3` for a task of an array, or `12+1`.
    pub id: String,
    /// It is `None` if the job has not been given hosts.
    pub start: Option<Nanos>,
    /// The end of its last second, since Slurm drops the fraction.
    pub end: Option<Nanos>,
    pub hostlist: String,
    pub user: String,
    pub name: String,
}

impl Record {
    fn parse(line: &str) -> Option<Record> {
        let fields: Vec<&str> = line.trim().splitn(8, '|').collect();
        let [number, id, state, start, end, hostlist, user, name] = fields[..] else {
            return None;
        };

        let has_hosts = !matches!(hostlist, "" | "None assigned" | "(null)");
        let has_ended = !UNFINISHED.contains(&state);
        let end = instant(end).filter(|_| has_ended);

        // The log of completed jobs writes a user as `name(uid)`.
        let user = user.split('(').next().unwrap_or(user);

        Some(Record {
            number: number.into(),
            id: id.into(),
            start: instant(start).filter(|_| has_hosts),
            end: end.map(|end| end.saturating_add(SECOND)),
            hostlist: hostlist.into(),
            user: user.into(),
            name: name.into(),
        })
    }

    /// Whether it ran at any moment of the span.
    pub fn overlaps(&self, span: Span) -> bool {
        self.start.is_some_and(|start| start <= span.end)
            && self.end.is_none_or(|end| end > span.start)
    }
}

fn instant(text: &str) -> Option<Nanos> {
    let seconds: i64 = text.parse().ok().filter(|&seconds| seconds > 0)?;
    seconds.checked_mul(SECOND)
}

pub fn parse(text: &str) -> Vec<Record> {
    text.lines().filter_map(Record::parse).collect()
}

/// The jobs that the controller holds, which include those that ended in the last minutes.
pub fn queued(job: Option<&str>) -> Result<Vec<Record>, Failure> {
    let mut squeue = slurm("squeue");
    squeue.args(job.map(|id| format!("--jobs={id}")));
    squeue.args(["--all", "--states=all", QUEUE_FIELDS]);

    Ok(parse(&output(&mut squeue, PATIENCE)?))
}

/// These steps, if they are running. Their ids are joined by commas.
pub fn running_steps(steps: &str) -> Result<Vec<Record>, Failure> {
    let mut squeue = slurm("squeue");
    squeue.args([&format!("--steps={steps}"), "--all", STEP_FIELDS]);

    Ok(parse(&output(&mut squeue, PATIENCE)?))
}

/// What is wanted of the accounts.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    Job(&'a str),
    /// Their ids are joined by commas.
    Steps(&'a str),
    During(Span),
}

/// Every run that slurmdbd knows, or else that the log of completed jobs does.
pub fn accounted(wanted: Wanted) -> Result<Vec<Record>, Failure> {
    let refusal = match ask_accounts(wanted, false) {
        Err(refusal @ Failure::Refused(..)) => refusal,
        answer => return answer,
    };

    // The log knows only plain numbers, and would answer for `12_3` with job 12.
    let is_in_log = match wanted {
        Wanted::Job(id) => id.bytes().all(|byte| byte.is_ascii_digit()),
        Wanted::Steps(_) => false,
        Wanted::During(_) => true,
    };
    if !is_in_log {
        return Err(refusal);
    }

    ask_accounts(wanted, true).map_err(|_| refusal)
}

fn ask_accounts(wanted: Wanted, from_log: bool) -> Result<Vec<Record>, Failure> {
    let mut sacct = slurm("sacct");
    sacct.args(["--allusers", "--duplicates", "--parsable2", ACCOUNT_FIELDS]);

    // The log has the controller's local times, and sacct takes them to be in its own zone.
    let margin = if from_log {
        sacct.arg("--completion").env_remove("TZ");
        MAX_ZONE_OFFSET
    } else {
        sacct.env("TZ", "UTC0");
        SECOND
    };
    let without_zone = |instant| time::brief(instant).replace('Z', "");

    match wanted {
        Wanted::Job(id) => sacct.arg("--allocations").arg(format!("--jobs={id}")),
        Wanted::Steps(ids) => sacct.arg(format!("--jobs={ids}")),
        Wanted::During(span) => sacct
            .arg("--allocations")
            .arg("--starttime")
            .arg(without_zone(span.start.saturating_sub(margin)))
            .arg("--endtime")
            .arg(without_zone(span.end.saturating_add(margin))),
    };

    Ok(parse(&output(&mut sacct, PATIENCE)?))
}

/// Adds the runs that `known` lacks, and completes those that it has.
///
/// The accounts learn of an end late, and the queue drops an ending job's hosts one by one.
pub fn merge(known: &mut Vec<Record>, more: Vec<Record>) {
    known.extend(more);
    known.sort_by(|a, b| (a.start, &a.number).cmp(&(b.start, &b.number)));

    known.dedup_by(|later, kept| {
        let is_same_run = later.number == kept.number && later.start == kept.start;
        if is_same_run && kept.start.is_some() {
            kept.end = kept.end.or(later.end);
            kept.hostlist = format!("{},{}", kept.hostlist, later.hostlist);
        }
        is_same_run
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_running_jobs_time_limit_is_not_its_end() {
        let records = parse("3|2_1|RUNNING|100|900|n1|ann|a|b c\n");

        assert_eq!(records[0].start, Some(100 * SECOND));
        assert_eq!(records[0].end, None);
        assert_eq!(records[0].name, "a|b c");
    }

    #[test]
    fn a_job_without_hosts_has_not_started_whatever_is_planned() {
        let text = "3|3|PENDING|500|NONE||ann|x\n4|4|CANCELLED by 0|None|520|None assigned|ann|x";

        let starts: Vec<_> = parse(text).iter().map(|record| record.start).collect();

        assert_eq!(starts, [None, None]);
    }

    #[test]
    fn the_log_of_completed_jobs_may_lack_the_state() {
        let records = parse("a banner\n3|3||100|105|n[1-2]|ann(1000)|a\n");

        assert_eq!(records.len(), 1);
        assert_eq!(records[0].end, Some(106 * SECOND));
        assert_eq!(records[0].user, "ann");
    }

    #[test]
    fn the_queue_and_the_accounts_complete_each_other() {
        let mut records = parse("3|3|COMPLETING|100|105|n2|ann|a");

        merge(&mut records, parse("3|3|RUNNING|100|Unknown|n1|ann|a"));

        assert_eq!(records.len(), 1);
        assert_eq!(records[0].hostlist, "n2,n1");
        assert_eq!(records[0].end, Some(106 * SECOND));
    }
}
