//! Converts the compiler's findings to the protocol's diagnostics and quick fixes.
//!
//! The protocol has no field for help, so the help becomes a second line of the message. A finding's labels become
//! related information.

use flowc_compiler::tooling::{fix_of, labels_of};
use flowc_compiler::{Diagnostic as Finding, Severity};
use gen_lsp_types::*;

use crate::positions::PositionConverter;

/// The limit on the diagnostics of one file, because an editor becomes slow with more.
const MAX_PER_FILE: usize = 1000;

/// Groups the findings into one notification for each file. They must be sorted by file.
pub(crate) fn by_file(findings: &[Finding], positions: &mut PositionConverter<'_>) -> Vec<PublishDiagnosticsParams> {
    let of_file = |findings: &[Finding]| {
        let diagnostics = findings.iter().take(MAX_PER_FILE).map(|finding| diagnostic(finding, positions)).collect();
        Some(PublishDiagnosticsParams::new(positions.uri(findings[0].file())?, None, diagnostics))
    };
    findings.chunk_by(|one, other| one.file() == other.file()).filter_map(of_file).collect()
}

fn diagnostic(finding: &Finding, positions: &mut PositionConverter<'_>) -> Diagnostic {
    let related = |(location, text): (_, &str)| {
        Some(DiagnosticRelatedInformation { location: positions.location(location)?, message: text.into() })
    };
    let related: Vec<_> = labels_of(finding).filter_map(related).collect();
    Diagnostic {
        range: positions.range(finding.file(), finding.span()),
        severity: Some(if finding.severity() == Severity::Error {
            DiagnosticSeverity::Error
        } else {
            DiagnosticSeverity::Warning
        }),
        code: Some(Code::String(finding.code().into())),
        source: Some("flowc".into()),
        message: [finding.message()].into_iter().chain(finding.help()).collect::<Vec<_>>().join("\n").into(),
        related_information: Some(related).filter(|related| !related.is_empty()),
        ..Default::default()
    }
}

/// Returns the finding's quick fix, if it has one and the finding is on the lines of `selection`.
pub(crate) fn quick_fix(
    finding: &Finding,
    uri: &Uri,
    selection: Range,
    positions: &mut PositionConverter<'_>,
) -> Option<CodeActionResponse> {
    let (title, span, new_text) = fix_of(finding)?;
    let range = positions.range(finding.file(), finding.span());
    (range.start.line <= selection.end.line && selection.start.line <= range.end.line).then(|| {
        let edit = TextEdit { range: positions.range(finding.file(), span), new_text: new_text.into() };
        CodeActionResponse::CodeAction(CodeAction {
            title: title.into(),
            kind: Some(CodeActionKind::QuickFix),
            diagnostics: Some(vec![diagnostic(finding, positions)]),
            edit: Some(WorkspaceEdit { changes: Some([(uri.clone(), vec![edit])].into()), ..Default::default() }),
            is_preferred: Some(true),
            ..Default::default()
        })
    })
}
