//! Findings as the protocol's diagnostics, and their quick fixes.

use flowc_compiler::tooling::{fix_of, labels_of};
use flowc_compiler::{Diagnostic as Finding, Severity};
use gen_lsp_types::*;

use crate::places::Places;
use crate::workspace::{Document, Workspace};

/// An editor slows down under more.
const MOST_FOR_A_FILE: usize = 1000;

/// `findings` are in order of file.
pub(crate) fn by_file(findings: &[Finding], places: &mut Places<'_>) -> Vec<PublishDiagnosticsParams> {
    let of_file = |findings: &[Finding]| {
        let diagnostics = findings.iter().take(MOST_FOR_A_FILE).map(|finding| diagnostic(finding, places)).collect();
        Some(PublishDiagnosticsParams::new(places.uri(findings[0].file())?, None, diagnostics))
    };
    findings.chunk_by(|one, other| one.file() == other.file()).filter_map(of_file).collect()
}

fn diagnostic(finding: &Finding, places: &mut Places<'_>) -> Diagnostic {
    let related = |(place, text): (_, &str)| {
        Some(DiagnosticRelatedInformation { location: places.location(place)?, message: text.into() })
    };
    let related: Vec<_> = labels_of(finding).filter_map(related).collect();
    Diagnostic {
        range: places.range(finding.file(), finding.span()),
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

/// The fixes of all findings on the lines of the range.
pub(crate) fn quick_fixes(
    workspace: &Workspace,
    params: CodeActionParams,
) -> Result<Option<Vec<CodeActionResponse>>, String> {
    let uri = params.text_document.uri;
    let Some(Document { name, analysis, mut places }) = workspace.document(&uri) else { return Ok(None) };
    let action = |finding: &Finding| {
        let (title, span, new_text) = fix_of(finding)?;
        let range = places.range(&name, finding.span());
        (range.start.line <= params.range.end.line && params.range.start.line <= range.end.line).then(|| {
            let edit = TextEdit { range: places.range(&name, span), new_text: new_text.into() };
            CodeActionResponse::CodeAction(CodeAction {
                title: title.into(),
                kind: Some(CodeActionKind::QuickFix),
                diagnostics: Some(vec![diagnostic(finding, &mut places)]),
                edit: Some(WorkspaceEdit { changes: Some([(uri.clone(), vec![edit])].into()), ..Default::default() }),
                is_preferred: Some(true),
                ..Default::default()
            })
        })
    };
    Ok(Some(analysis.findings().iter().filter(|finding| finding.file() == name).filter_map(action).collect()))
}
