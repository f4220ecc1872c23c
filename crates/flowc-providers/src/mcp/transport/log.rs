//! What a server writes to its stderr, which may repeat a flow's data.

use std::io::{self, BufRead, BufReader, PipeWriter, Read, Write};
use std::thread;

const LONGEST_LINE: u64 = 64 << 10;

/// Leads to this process's stderr, with control characters spelled out so that no terminal obeys them.
pub(super) fn pipe() -> io::Result<PipeWriter> {
    let (reader, writer) = io::pipe()?;
    thread::Builder::new().name("flowc-mcp-log".into()).spawn(move || {
        let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
        while (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
            let spelled = |letter: char| match letter.is_control() && letter != '\t' {
                true => format!("\\u{:04x}", u32::from(letter)),
                false => letter.into(),
            };
            let shown: String = String::from_utf8_lossy(line.trim_ascii_end()).chars().map(spelled).collect();
            let _ = writeln!(io::stderr(), "{shown}");
            line.clear();
        }
    })?;
    Ok(writer)
}
