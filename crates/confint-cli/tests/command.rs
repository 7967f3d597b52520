//! The command as a process: its streams, exit statuses and files.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

/// 5,000 rows, so that the work is split between threads.
fn data() -> String {
    let row = |i: u32| {
        format!("{},{},{}\n", i % 17, ["a", "b", "c"][i as usize % 3], i % 17 + i * i % 23)
    };
    format!("x,g,y\n{}", (0..5000).map(row).collect::<String>())
}

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("d.csv"), data()).unwrap();
    folder
}

fn command(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_confint"));
    command.args(line.split(' ')).current_dir(folder).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn run(folder: &Path, line: &str) -> Output {
    command(folder, line).output().unwrap()
}

#[test]
fn the_bytes_do_not_depend_on_the_threads() {
    let folder = folder();
    let lines = [
        "fit d.csv y>20~x+g --replicates 100 --marginal",
        "fit d.csv y~x+g --quantiles 0.3,0.6 --replicates 100 --save m.json",
        "predict m.json d.csv --keep g",
        "check d.csv y~x --folds 3",
        "influence d.csv y~x+g",
        "calibrate d.csv d.csv --actual y --predicted x --by g",
    ];
    for line in lines {
        let [one, three] = [1, 3].map(|threads| {
            run(folder.path(), &format!("{line} --format json --threads {threads}"))
        });
        assert!(one.status.success() && one.stderr.is_empty(), "{line}: {one:?}");
        assert!(
            one.stdout == three.stdout
                && serde_json::from_slice::<serde_json::Value>(&one.stdout).unwrap()["notes"]
                    .is_array(),
            "{line}"
        );
    }
}

#[test]
fn a_failure_has_its_status_and_writes_nothing() {
    let folder = folder();
    let cases = [
        ("fit d.csv y~lg(x) --save m.json", 1, "did you mean"),
        ("fit absent.csv y~x", 1, "absent.csv"),
        ("fit d.csv y~x --save m.json --report ./d.csv", 1, "also an input"),
        ("fit d.csv y~x --save m.json --report nowhere/r.html", 1, "nowhere"),
        ("fit d.csv y~x --level 95", 2, "0.95"),
        ("fit d.csv y~x --method hessian --save m.json --draws b.csv", 2, "bootstrap"),
    ];
    for (line, status, words) in cases {
        let output = run(folder.path(), line);
        assert_eq!(output.status.code(), Some(status), "{line}");
        assert!(
            output.stdout.is_empty() && String::from_utf8_lossy(&output.stderr).contains(words),
            "{output:?}"
        );
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    assert_eq!(std::fs::read_to_string(folder.path().join("d.csv")).unwrap(), data());
}

#[test]
fn standard_input_is_a_file_and_a_closed_pipe_is_no_error() {
    let folder = folder();
    let piped = |closes: bool| {
        let mut child = command(folder.path(), "fit - y~x --method hessian")
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        drop(child.stdout.take_if(|_| closes));
        child.stdin.take().unwrap().write_all(data().as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    };
    assert_eq!(piped(false).stdout, run(folder.path(), "fit d.csv y~x --method hessian").stdout);
    assert!(piped(true).status.success() && piped(true).stderr.is_empty());
}

#[test]
fn completions_know_the_options() {
    assert!(
        String::from_utf8(run(Path::new("."), "completions bash").stdout)
            .unwrap()
            .contains("--replicates")
    );
}
