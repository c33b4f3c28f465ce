//! Running the binary, and reading what it prints.

use fabtop_lab::Lab;
use serde_json::Value;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// The path of the `fabtop` under test.
pub const BINARY: &str = env!("CARGO_BIN_EXE_fabtop");

const COMPILER_FLAGS: &str = "-O2 -Wall -Wextra -Wno-unused-parameter -Werror";

/// What a program did, once it has ended.
pub struct Run {
    /// Its exit status, or -1 if a signal ended it.
    pub status: i32,
    /// Its standard output.
    pub out: String,
    /// Its standard error.
    pub err: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        Run {
            status: output.status.code().unwrap_or(-1),
            out: String::from_utf8_lossy(&output.stdout).into_owned(),
            err: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Run {
    /// Its JSON document, which must have the fields that all documents have.
    #[track_caller]
    pub fn json(&self) -> Value {
        let document: Value = match serde_json::from_str(&self.out) {
            Ok(document) => document,
            Err(error) => panic!("{error}: {}{}", self.out, self.err),
        };

        assert_eq!(document["schema_version"], 1);
        assert!(document["simulated"].is_boolean());
        document
    }

    /// Asserts that it printed these words, on either stream.
    #[track_caller]
    pub fn says(&self, words: &str) -> &Run {
        let Run { out, err, .. } = self;

        let said = out.contains(words) || err.contains(words);
        assert!(said, "no \"{words}\" in: {out}{err}");
        self
    }

    /// Asserts that it failed with status 2, and with these words on standard error.
    #[track_caller]
    pub fn refuses(&self, words: &str) {
        let Run { status, err, .. } = self;

        assert_eq!(*status, 2, "{err}");
        assert!(err.contains(words), "no \"{words}\" in: {err}");
    }

    /// The findings that are a warning or worse.
    #[track_caller]
    pub fn warnings(&self) -> Vec<Value> {
        let mut findings = list(&self.json()["findings"]).to_vec();
        findings.retain(|finding| finding["severity"] != "info");
        findings
    }

    /// The checks of those findings in order and once each, with the kind where they have one.
    #[track_caller]
    pub fn checks(&self) -> Vec<String> {
        let mut names = BTreeSet::new();

        for finding in self.warnings() {
            let check = text(&finding["check"]);
            let kind = text(&finding["evidence"]["kind"]);
            names.insert(format!("{check} {kind}").trim().to_owned());
        }
        names.into_iter().collect()
    }

    /// Each cable as one line, whichever end is named first.
    #[track_caller]
    pub fn links(&self) -> BTreeSet<String> {
        let mut lines = BTreeSet::new();

        for link in list(&self.json()["links"]) {
            let ends = BTreeSet::from([link["a"].to_string(), link["b"].to_string()]);
            lines.insert(format!("{ends:?} {}x{}", link["width"], link["speed"]));
        }
        lines
    }

    /// The first row of `counters` whose fields have these values, or null if there is none.
    #[track_caller]
    pub fn row(&self, fields: Value) -> Value {
        let fields = fields.as_object().unwrap();

        for row in list(&self.json()["counters"]) {
            if fields.iter().all(|(name, value)| row[name] == *value) {
                return row.clone();
            }
        }
        Value::Null
    }
}

/// The items of a JSON array. Anything else has none.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a JSON string. Anything else is empty.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

/// Runs a command to its end, with the words of `line` as further arguments.
pub fn run(command: &mut Command, line: &str) -> Run {
    command.args(line.split_whitespace()).stdin(Stdio::null());
    command.output().unwrap().into()
}

/// Runs fabtop in the folder of fixtures.
pub fn fabtop(line: &str) -> Run {
    run(Command::new(BINARY).current_dir(fixture("")), line)
}

/// Runs fabtop on a simulated subnet.
pub fn on(lab: &Lab, line: &str) -> Run {
    run(&mut lab.command(BINARY), line)
}

/// The path of a fixture.
pub fn fixture(name: &str) -> PathBuf {
    in_package("tests/fixtures").join(name)
}

fn in_package(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The body that a URL gives, or nothing if it cannot be reached.
pub fn get(url: &str) -> String {
    let line = format!("--silent --noproxy * --globoff --max-time 60 {url}");
    run(&mut Command::new("curl"), &line).out
}

/// A scratch folder to run in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    /// A folder that is empty but for its own `dev/shm`.
    pub fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        fs::create_dir_all(folder.path("dev/shm")).unwrap();
        folder
    }

    /// The path of something in it.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and the folders above it.
    ///
    /// A file is overwritten in place. So a running fabtop never finds it empty, as in sysfs.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Folder {
        let path = self.path(name);
        let content = content.as_ref();
        fs::create_dir_all(path.parent().unwrap()).unwrap();

        let mut options = File::options();
        options.write(true).create(true).truncate(false);
        let mut file = options.open(path).unwrap();

        file.write_all(content).unwrap();
        file.set_len(content.len() as u64).unwrap();
        self
    }

    /// The text of one of its files.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A command that runs in it.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0);

        // Segments stay in the folder, so that tests do not see each other's.
        command.env("FABTOP_COUNTERS_DIR", self.path("dev/shm"));
        command
    }

    /// Runs fabtop in it.
    pub fn fabtop(&self, line: &str) -> Run {
        run(&mut self.command(BINARY), line)
    }

    /// Runs a shell script in it.
    pub fn sh(&self, script: &str) -> Run {
        run(self.command("sh").args(["-c", script]), "")
    }

    /// Runs another program, which must succeed, and returns its output.
    #[track_caller]
    pub fn tool(&self, line: &str) -> String {
        let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let result = run(&mut self.command(program), arguments);

        assert_eq!(result.status, 0, "{line}: {}{}", result.out, result.err);
        result.out
    }

    /// Runs a compiler's command line.
    ///
    /// In it `$P` is the folder of test programs, and `$FLAGS` finds the counters' library.
    pub fn compile(&self, line: &str) -> &Folder {
        let needs_library = line.contains("fabtop") || line.contains("$FLAGS");
        if needs_library && !self.path("prefix").exists() {
            self.install_counters();
        }

        let script = format!(
            "FLAGS=\"$(pkg-config --cflags --libs fabtop-counters 2>/dev/null)\"; \
             {line} {COMPILER_FLAGS}"
        );

        let mut shell = self.command("sh");
        shell.args(["-c", &script]);
        shell.env("P", in_package("tests/programs"));
        shell.env("PKG_CONFIG_PATH", self.path("prefix/lib/pkgconfig"));

        let result = run(&mut shell, "");
        assert_eq!(result.status, 0, "{line}: {}", result.err);
        self
    }

    /// Installs the counters' library and header under `prefix`.
    fn install_counters(&self) {
        let libraries = Path::new(BINARY).with_file_name("deps");

        let mut installer = self.command(in_package("../counters/install"));
        let result = run(installer.arg("prefix").arg(libraries), "");
        assert_eq!(result.status, 0, "{}", result.err);
    }

    /// Adds an adapter's port to its sysfs tree, with these files beside the usual ones.
    pub fn port(&self, device: &str, number: u8, files: &[(&str, &str)]) -> &Folder {
        let usual = [
            ("state", "4: ACTIVE"),
            ("phys_state", "5: LinkUp"),
            ("rate", "100 Gb/sec (4X EDR)"),
            ("link_layer", "InfiniBand"),
        ];

        let port = format!("sys/class/infiniband/{device}/ports/{number}");
        for (name, text) in usual.iter().chain(files) {
            self.write(&format!("{port}/{name}"), format!("{text}\n"));
        }
        self
    }
}

/// The names of the commands that `fabtop --help` lists.
pub fn commands() -> Vec<String> {
    let help = fabtop("--help").out;
    let (_, listing) = help.split_once("Commands:\n").unwrap();

    listing
        .lines()
        .map_while(|line| line.split_whitespace().next())
        .filter(|&name| name != "help")
        .map(String::from)
        .collect()
}
