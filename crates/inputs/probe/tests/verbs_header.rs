//! Compares the declarations of libibverbs' interface with its real header.

#[path = "../src/verbs/ffi.rs"]
mod ffi;

use ffi::{CONSTANTS, Remote, ibv_port_attr, ibv_send_wr, layout};
use std::mem::offset_of;
use std::process::Command;

#[test]
fn every_size_offset_and_constant_is_the_headers() {
    let mut facts = layout();
    for &(name, value) in CONSTANTS {
        facts.push((name.to_owned(), value as usize));
    }
    let rkey = offset_of!(ibv_send_wr, wr) + offset_of!(Remote, rkey);
    facts.push(("offsetof(struct ibv_send_wr, wr.rdma.rkey)".into(), rkey));

    let mut program = String::from("#include <infiniband/verbs.h>\n#include <stddef.h>\n");
    for (expression, value) in facts {
        program += &format!("_Static_assert({expression} == {value}, \"{expression}\");\n");
    }
    let room = size_of::<ibv_port_attr>();
    program += &format!("_Static_assert(sizeof(struct ibv_port_attr) <= {room}, \"room\");\n");

    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("layout.c");
    std::fs::write(&source, program).unwrap();

    let output = Command::new("cc")
        .arg("-fsyntax-only")
        .arg(source)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
