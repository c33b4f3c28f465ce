//! Running the binary, and reading its JSON.

use fabtop_lab::Lab;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub const BINARY: &str = env!("CARGO_BIN_EXE_fabtop");

pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Run {
            status: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }
}

impl Run {
    #[track_caller]
    pub fn json(&self) -> Value {
        let document: Value = serde_json::from_str(&self.out)
            .unwrap_or_else(|error| panic!("{error}: {}{}", self.out, self.err));
        assert!(document["schema_version"] == 1 && document["simulated"].is_boolean());
        document
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Run {
        assert!(
            self.out.contains(words) || self.err.contains(words),
            "no \"{words}\" in: {}{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn refuses(&self, words: &str) {
        assert!(
            self.status == 2 && self.err.contains(words),
            "status {}, no \"{words}\" in: {}",
            self.status,
            self.err
        );
    }

    /// The findings that are a warning or worse.
    #[track_caller]
    pub fn warnings(&self) -> Vec<Value> {
        list(&self.json()["findings"])
            .iter()
            .filter(|finding| finding["severity"] != "info")
            .cloned()
            .collect()
    }

    /// Their checks, and the kinds of those that have one.
    #[track_caller]
    pub fn checks(&self) -> Vec<String> {
        let name = |finding: &Value| {
            format!(
                "{} {}",
                text(&finding["check"]),
                text(&finding["evidence"]["kind"])
            )
            .trim()
            .to_owned()
        };
        self.warnings()
            .iter()
            .map(name)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// Each cable as one line, whichever end is named first.
    #[track_caller]
    pub fn links(&self) -> BTreeSet<String> {
        let line = |link: &Value| {
            format!(
                "{:?} {}x{}",
                BTreeSet::from([link["a"].to_string(), link["b"].to_string()]),
                link["width"],
                link["speed"]
            )
        };
        list(&self.json()["links"]).iter().map(line).collect()
    }

    /// The first row of `counters` whose fields have these values.
    #[track_caller]
    pub fn row(&self, fields: Value) -> Value {
        let fits = |row: &&Value| {
            fields
                .as_object()
                .unwrap()
                .iter()
                .all(|(name, value)| row[name] == *value)
        };
        list(&self.json()["counters"])
            .iter()
            .find(fits)
            .cloned()
            .unwrap_or_default()
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

pub fn run(command: &mut Command, line: &str) -> Run {
    command
        .args(line.split_whitespace())
        .stdin(Stdio::null())
        .output()
        .unwrap()
        .into()
}

pub fn fabtop(line: &str) -> Run {
    run(Command::new(BINARY).current_dir(fixture("")), line)
}

pub fn on(lab: &Lab, line: &str) -> Run {
    run(&mut lab.command(BINARY), line)
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(name)
}

/// A scratch folder to run in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        std::fs::create_dir_all(folder.path("dev/shm")).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Folder {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        // Segments stay in the folder, so that tests do not see each other's.
        command
            .current_dir(&self.0)
            .env("FABTOP_COUNTERS_DIR", self.path("dev/shm"));
        command
    }

    pub fn fabtop(&self, line: &str) -> Run {
        run(&mut self.command(BINARY), line)
    }

    /// Another program, which must succeed.
    #[track_caller]
    pub fn tool(&self, line: &str) -> String {
        let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let result = run(&mut self.command(program), arguments);
        assert_eq!(result.status, 0, "{line}: {}{}", result.out, result.err);
        result.out
    }
}

impl Folder {
    /// Runs a compiler's command line, in which `$P` is the folder of test programs and `$FLAGS` finds the counters.
    pub fn compile(&self, line: &str) -> &Folder {
        let (crates, built) = (
            Path::new(env!("CARGO_MANIFEST_DIR")).join(".."),
            Path::new(BINARY).with_file_name("deps"),
        );
        if !self.path("prefix").exists() && line.contains("fabtop") | line.contains("$FLAGS") {
            assert!(
                self.command(crates.join("counters/install"))
                    .arg("prefix")
                    .arg(built)
                    .status()
                    .unwrap()
                    .success()
            );
        }
        let script = format!(
            "FLAGS=\"$(pkg-config --cflags --libs fabtop-counters 2>/dev/null) -Wl,-rpath,$PWD/prefix/lib\"; {line} -O2 -Wall -Wextra -Wno-unused-parameter -Werror"
        );
        let mut shell = self.command("sh");
        let result = Run::from(
            shell
                .args(["-c", &script])
                .env("P", crates.join("fabtop/tests/programs"))
                .env("PKG_CONFIG_PATH", self.path("prefix/lib/pkgconfig"))
                .output()
                .unwrap(),
        );
        assert_eq!(result.status, 0, "{line}: {}", result.err);
        self
    }

    /// An adapter's port in a sysfs tree, with these files beside the usual ones.
    pub fn port(&self, device: &str, number: u8, files: &[(&str, &str)]) -> &Folder {
        let usual = [
            ("state", "4: ACTIVE"),
            ("phys_state", "5: LinkUp"),
            ("rate", "100 Gb/sec (4X EDR)"),
            ("link_layer", "InfiniBand"),
        ];
        usual
            .iter()
            .chain(files)
            .fold(self, |folder, (name, text)| {
                folder.write(
                    &format!("sys/class/infiniband/{device}/ports/{number}/{name}"),
                    format!("{text}\n"),
                )
            })
    }
}

pub fn get(url: &str) -> String {
    run(
        Command::new("curl").args([
            "--silent",
            "--noproxy",
            "*",
            "--globoff",
            "--max-time",
            "60",
        ]),
        url,
    )
    .out
}
