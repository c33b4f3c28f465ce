//! The lab's Slurm runs jobs, remembers them, and leaves nothing behind.

use fabtop_lab::{Slurm, eventually};
use std::fs;
use std::path::Path;

#[test]
fn a_job_runs_on_several_nodes_and_stays_in_the_accounts() {
    let mut slurm = Slurm::up(&["n1", "n2"]);

    let printed = slurm.run("srun", &["--nodes=2", "printenv", "SLURMD_NODENAME"]);
    slurm.wait_for("1", "COMPLETED");
    slurm.forget_jobs();

    let mut names: Vec<&str> = printed.lines().collect();
    names.sort();
    assert_eq!(names, ["n1", "n2"]);
    assert_eq!(slurm.run("squeue", &["--noheader", "--states=all"]), "");
    assert_eq!(
        slurm.run("sacct", &["-cnP", "-oJobID,NodeList"]),
        "1|n[1-2]"
    );
}

#[test]
fn a_running_job_ends_with_the_cluster() {
    let slurm = Slurm::up(&["n1"]);
    let file = tempfile::NamedTempFile::new().unwrap();
    let pid = || fs::read_to_string(&file).unwrap().trim().to_owned();

    let script = format!("echo $$ > {}; exec sleep 1000", file.path().display());
    slurm.submit(&[], &script);
    eventually("the job", || !pid().is_empty());
    drop(slurm);

    assert!(!Path::new("/proc").join(pid()).exists());
}
