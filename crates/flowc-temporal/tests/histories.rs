//! Histories that earlier versions recorded still replay, so an upgraded worker can go on with their runs.
//!
//! Once released, a folder in `histories/` is never changed. `FLOWC_KEEP=FOLDER .ci/temporal` records a new one.
//! A history's program is the `.flowb` of the same name, or else `t.flowb`.
//! `v1-answers` was recorded by the first release, with answers that later ones read differently.

use std::fs;
use std::process::Command;

#[test]
fn recorded_histories_replay() {
    let folders = Vec::from_iter(fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/histories")).unwrap());
    assert!(!folders.is_empty());
    for folder in folders.into_iter().map(|entry| entry.unwrap().path()) {
        let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        let histories = Vec::from_iter(files.filter(|file| file.extension().is_some_and(|it| it == "json")));
        assert!(histories.len() >= if folder.ends_with("v1-answers") { 1 } else { 8 }, "{}", folder.display());
        for history in histories {
            let program = Some(history.with_extension("flowb")).filter(|own| own.exists());
            let mut replay = Command::new(env!("CARGO_BIN_EXE_flowc-temporal"));
            let ended =
                replay.arg("replay").arg(history).arg(program.unwrap_or(folder.join("t.flowb"))).output().unwrap();
            assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
        }
    }
}
