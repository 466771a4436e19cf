//! The command on its own has an allocator that the Python package's lacks.

#![cfg(target_os = "linux")]

use std::process::Command;

#[test]
fn running_out_of_memory_is_an_error_with_status_1() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("out_of_memory");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("model.obj"), "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n").unwrap();
    let script = r#"ulimit -v 1000000; exec "$0" render model.obj --size 16384x16384 --outputs normal --overwrite"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_zwrite")]).current_dir(folder).env("ZWRITE_THREADS", "2");
    let done = shell.output().unwrap();
    assert_eq!(done.status.code(), Some(1));
    assert!(done.stderr.starts_with(b"error: out of memory"));
}
