//! `diagnose --job`, with a real Slurm.

use super::*;
use fabtop_lab::{Slurm, eventually};
use serde_json::{Value, json};

/// Runs fabtop as a user whose settings would mislead Slurm's commands.
fn as_user(slurm: &Slurm, folder: &Folder, line: &str) -> Run {
    let mut command = slurm.command(BINARY);
    command.current_dir(folder.path("")).envs([
        ("TZ", "JST-9"),
        ("SLURM_TIME_FORMAT", "relative"),
        ("SACCT_FORMAT", "jobname"),
        ("SQUEUE_FORMAT2", "name"),
        ("SQUEUE_PARTITION", "other"),
        ("SQUEUE_STATES", "PENDING"),
        ("SINFO_PARTITION", "other"),
    ]);

    run(&mut command, line)
}

fn start(slurm: &Slurm, name: &str, hosts: &str, script: &str) -> String {
    let options = ["--nodes=2", "--job-name", name, "--nodelist", hosts];
    let id = slurm.submit(&options, script);

    slurm.wait_for(&id, "RUNNING");
    id
}

/// The seconds in which a job ran, as the accounts have them.
fn times_of(slurm: &Slurm, id: &str) -> Range<i64> {
    let mut sacct = slurm.command("sacct");
    sacct.env("SLURM_TIME_FORMAT", "%s").env_remove("TZ");

    let line = run(&mut sacct, &format!("-cnP -o start,end -j {id}")).out;
    let (start, end) = line.trim().split_once('|').unwrap();
    start.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn last_nights_job_is_judged_on_its_own_hosts_and_time() {
    let nodes = fabtop_model::hostlist::expand("node[001-002,012-013]").unwrap();
    let mut slurm = Slurm::up(&Vec::from_iter(nodes.iter().map(String::as_str)));

    let flood = start(&slurm, "flood", "node[012-013]", "sleep 1000");
    let solver = start(&slurm, "solver", "node[001-002]", "sleep 7");
    slurm.wait_for(&solver, "COMPLETED");
    slurm.run("scancel", &[&flood]);
    slurm.wait_for(&flood, "CANCELLED");

    let Range { start, end } = times_of(&slurm, &solver);
    let around = start - 30..end + 30;
    let folder = with_topology();
    folder.write("during", table(around.clone(), start + 2..start + 6));
    folder.write("before", table(around, start - 20..start - 10));
    folder.write("earlier", table(start - 30..start - 20, 0..0));
    folder.write("little", table(start - 30..start + 2, 0..0));
    folder.port("mlx5_0", 1, &[("counters/port_xmit_data", "1")]);

    // First the queue still has the jobs, and then only the accounts do.
    for _ in 0..2 {
        let diagnose = |input: &str, job: &str| {
            let line = format!("diagnose {input} --job {job} --json");
            as_user(&slurm, &folder, &line)
        };

        let slowed = diagnose("topology during", &solver);
        let verdict = &slowed.json()["job"];
        assert_eq!(slowed.status, 1);
        assert_eq!(verdict["cause"], "network", "{verdict}");
        assert_eq!(verdict["hosts"], "node[001-002]");
        assert_eq!(verdict["start"], date(start));
        assert_eq!(verdict["since"], date(start + 2));
        assert!((2.0..4.0).contains(&verdict["lost"]["seconds"].as_f64().unwrap()));

        let user = slurm.run("id", &["-un"]);
        let hosts = ["node012", "node013"];
        let feeder = json!({"id": flood, "name": "flood", "user": user, "hosts": hosts});
        assert_eq!(verdict["other_jobs"], json!([feeder]));

        let own = diagnose("topology during", &flood).json();
        assert_eq!(own["job"]["own_traffic"], true, "{}", own["job"]);

        let spared = diagnose("topology before", &solver);
        assert_eq!(spared.json()["job"]["cause"], "neither");
        assert_eq!(spared.status, 0);

        let widened = format!("topology before --since {}", date(start - 30));
        assert_eq!(diagnose(&widened, &solver).status, 1);

        for (input, words) in [
            ("topology earlier", "no two readings of the job's hosts"),
            ("topology", "no two readings of the job's hosts"),
            ("topology little", "covers only 1.0 s"),
            (
                "--root . --duration 0s",
                "live input shows only the present",
            ),
        ] {
            let blind = diagnose(input, &solver);

            blind.refuses(words);
            assert_eq!(blind.json()["job"]["cause"], "unknown");
        }

        slurm.forget_jobs();
    }
}

#[test]
fn steps_and_tasks_of_arrays_are_found_and_other_ids_are_refused() {
    let slurm = Slurm::up(&["node001", "node002"]);
    let folder = Folder::new();
    let diagnose = |id: &str| {
        let line = format!("diagnose --sim healthy --duration 2s --job {id} --json");
        as_user(&slurm, &folder, &line)
    };
    let verdict = |id: &str| -> Value { diagnose(id).json()["job"].clone() };

    let script = "srun --nodes=1 --ntasks=1 --nodelist=node002 sleep 1000";
    let job = start(&slurm, "a|b c", "node[001-002]", script);
    let array = slurm.submit(&["--array=1-2", "--nodelist=node001"], "sleep 1000");
    let held = slurm.submit(&["--hold"], "true");
    slurm.wait_for(&array, "RUNNING");
    eventually("the step", || {
        let steps = slurm.run("squeue", &["--steps", "--format=%i"]);
        steps.lines().any(|step| step == format!("{job}.0"))
    });

    let whole = verdict(&job);
    assert_eq!(whole["hosts"], "node[001-002]");
    assert_eq!(whole["name"], "a|b c");
    assert_eq!(whole["end"], Value::Null);
    assert_eq!(verdict(&format!("{job}.0"))["hosts"], "node002");
    assert_eq!(verdict(&format!("{array}_2"))["hosts"], "node001");

    diagnose(&array).refuses("name one of its tasks");
    diagnose(&held).refuses("has not started");
    diagnose(&format!("{job}.9")).refuses("name them with --nodes");
    diagnose("999").refuses("name them with --nodes");
    diagnose("1,2").refuses("is not the id of one job");
}

#[test]
fn a_node_is_found_under_its_hosts_name_if_the_input_knows_that() {
    let slurm = Slurm::up(&["node003", "node002", "cn3", "cn4"]);
    for (node, host) in [
        ("node003", "node001.example.org"),
        ("node002", "node002-ib"),
        ("cn3", "node012"),
        ("cn4", "node013"),
    ] {
        let node = format!("NodeName={node}");
        let host = format!("NodeHostname={host}");
        slurm.run("scontrol", &["update", &node, &host]);
    }

    let flood = start(&slurm, "flood", "cn[3-4]", "sleep 1000");
    let solver = start(&slurm, "solver", "node[002-003]", "sleep 1000");

    let start = time::now() / SECOND;
    let folder = with_topology();
    folder.write("table", table(start..start + 30, start + 5..start + 25));

    let until = date(start + 29);
    let line = format!("diagnose topology table --job {solver} --until {until} --json");
    let verdict = &as_user(&slurm, &folder, &line).json()["job"];
    assert_eq!(verdict["hosts"], "node[001-002]");
    assert_eq!(verdict["cause"], "network", "{verdict}");
    assert_eq!(verdict["other_jobs"][0]["id"], flood);

    as_user(&slurm, &folder, &format!("ports topology --job {solver}")).says("node001");
}

#[test]
fn a_job_under_srun_is_recorded_and_judged_without_its_neighbours_ranks() {
    let slurm = Slurm::up(&["gpu001", "gpu002"]);
    let folder = Folder::new();
    for host in ["gpu001", "gpu002"] {
        let port = format!("{host}/sys/class/infiniband/mlx5_0/ports/1");
        for (file, text) in [
            ("state", "4: ACTIVE"),
            ("phys_state", "5: LinkUp"),
            ("rate", "100 Gb/sec (4X EDR)"),
            ("link_layer", "InfiniBand"),
            ("counters/port_xmit_data", "1"),
            ("counters/port_xmit_wait", "1"),
        ] {
            folder.write(&format!("{port}/{file}"), text);
        }
        folder.write(&format!("{host}/proc/sys/kernel/hostname"), host);
    }

    let script = format!(
        "cd {}; exec {BINARY} record --root $SLURMD_NODENAME --interval 100ms -o run -- sleep 2",
        folder.path("").display()
    );
    slurm.run("srun", &["--nodes=2", "sh", "-c", &script]);
    slurm.wait_for("1", "COMPLETED");

    let by_id = as_user(&slurm, &folder, "diagnose run --job 1 --json").json();
    let alone = folder.fabtop("diagnose run --json").json();
    assert_eq!(by_id["job"]["hosts"], "gpu[001-002]");
    assert_eq!(by_id["window"], alone["window"]);
    assert_eq!(alone["job"]["cause"], "neither", "{}", alone["job"]);

    // The same hosts as an agent on each would have seen them, with another job's straggler.
    let start = times_of(&slurm, "1").start;
    let shared = RecordedJob {
        id: "1".into(),
        hosts: 1..3,
        start: start * SECOND,
        neighbour: Some("2".into()),
        ..even_job()
    };
    shared.record(&folder.path("shared"));

    let line = format!(
        "diagnose shared --job 1 --until {} --json",
        date(start + 60)
    );
    assert_eq!(
        folder.fabtop("diagnose shared --json").checks(),
        ["slow-rank"]
    );
    assert_eq!(as_user(&slurm, &folder, &line).checks(), [""; 0]);
}
