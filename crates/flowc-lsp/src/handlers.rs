//! The handlers of the editor's requests.
//!
//! Each handler finds the file's project, converts the position to a byte offset, calls one query of the compiler, and
//! converts the result back. Every handler returns null for a file that is in no project. Only a rename can fail.

use flowc_compiler::tooling::{self, CompletionKind};
use gen_lsp_types::*;

use crate::diagnostics;
use crate::workspace::{Document, Workspace};

/// Why a request failed. The editor shows the message to the user.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RequestError {
    #[error(transparent)]
    Rename(#[from] tooling::RenameError),
    #[error("a file's path cannot be written as a URI")]
    InvalidPath,
}

type HandlerResult<T> = Result<Option<T>, RequestError>;

fn document_at<'a>(workspace: &'a Workspace, params: &TextDocumentPositionParams) -> Option<(Document<'a>, usize)> {
    let mut document = workspace.document(&params.text_document.uri)?;
    let offset = document.positions.offset(&document.name, params.position)?;
    Some((document, offset))
}

pub(crate) fn completion(workspace: &Workspace, params: CompletionParams) -> HandlerResult<CompletionResponse> {
    let Some((Document { name, analysis, mut positions }, offset)) =
        document_at(workspace, &params.text_document_position_params)
    else {
        return Ok(None);
    };
    let found = tooling::complete(&analysis.sources, &name, offset);
    let range = positions.range(&name, found.span);
    let item = |(order, item): (usize, tooling::Completion)| CompletionItem {
        kind: Some(match item.kind {
            CompletionKind::Field => CompletionItemKind::Field,
            CompletionKind::Word => CompletionItemKind::EnumMember,
            CompletionKind::Node => CompletionItemKind::Reference,
            CompletionKind::Entry => CompletionItemKind::Module,
            CompletionKind::Variable => CompletionItemKind::Variable,
            CompletionKind::Function => CompletionItemKind::Function,
        }),
        detail: Some(item.detail).filter(|detail| !detail.is_empty()),
        documentation: (!item.doc.is_empty()).then(|| Documentation::MarkupContent(markdown(item.doc.into()))),
        sort_text: Some(format!("{order:06}")),
        text_edit: Some(TextEdit { range, new_text: item.insert }.into()),
        label: item.label,
        ..Default::default()
    };
    Ok(Some(found.items.into_iter().enumerate().map(item).collect::<Vec<_>>().into()))
}

pub(crate) fn hover(workspace: &Workspace, params: HoverParams) -> HandlerResult<Hover> {
    Ok(document_at(workspace, &params.text_document_position_params).and_then(
        |(Document { name, analysis, mut positions }, offset)| {
            let found = analysis.index().hover(&name, offset)?;
            // Names and descriptions are the author's text, so they are escaped to keep them from becoming links or
            // images.
            let escaped = |letter: char| "\\`*_[]<>!#&~|".contains(letter).then_some('\\').into_iter().chain([letter]);
            let paragraphs = found.paragraphs.iter().map(|text| text.chars().flat_map(escaped).collect());
            let heading = format!("```text\n{}\n```", found.heading.replace(['\n', '\r'], " ").replace("```", "'''"));
            let contents = markdown([heading].into_iter().chain(paragraphs).collect::<Vec<_>>().join("\n\n"));
            Some(Hover { contents: Contents::MarkupContent(contents), range: Some(positions.range(&name, found.span)) })
        },
    ))
}

fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

pub(crate) fn definition(workspace: &Workspace, params: DefinitionParams) -> HandlerResult<DefinitionResponse> {
    Ok(document_at(workspace, &params.text_document_position_params).map(
        |(Document { name, analysis, mut positions }, offset)| {
            let found = analysis.index().definitions(&name, offset);
            DefinitionResponse::Definition(Definition::LocationList(
                found.into_iter().filter_map(|location| positions.location(location)).collect(),
            ))
        },
    ))
}

pub(crate) fn references(workspace: &Workspace, params: ReferenceParams) -> HandlerResult<Vec<Location>> {
    Ok(document_at(workspace, &params.text_document_position_params).map(
        |(Document { name, analysis, mut positions }, offset)| {
            let found = analysis.index().references(&name, offset, params.context.include_declaration);
            found.into_iter().filter_map(|location| positions.location(location)).collect()
        },
    ))
}

pub(crate) fn symbols(workspace: &Workspace, params: DocumentSymbolParams) -> HandlerResult<DocumentSymbolResponse> {
    Ok(workspace.document(&params.text_document.uri).map(|Document { name, analysis, mut positions }| {
        #[expect(deprecated, reason = "the field has no default")]
        let symbol = |(id, node_type, span): (&str, &str, _)| {
            let range = positions.range(&name, span);
            let kind = if node_type == "start" { SymbolKind::Function } else { SymbolKind::Object };
            let (name, detail) = (id.into(), Some(node_type.into()));
            DocumentSymbol {
                name,
                detail,
                kind,
                range,
                selection_range: range,
                tags: None,
                deprecated: None,
                children: None,
            }
        };
        // An editor rejects a symbol with no name.
        analysis.index().nodes(&name).filter(|(id, ..)| !id.trim().is_empty()).map(symbol).collect::<Vec<_>>().into()
    }))
}

pub(crate) fn code_actions(workspace: &Workspace, params: CodeActionParams) -> HandlerResult<Vec<CodeActionResponse>> {
    let uri = &params.text_document.uri;
    Ok(workspace.document(uri).map(|Document { name, analysis, mut positions }| {
        let in_file = analysis.findings().iter().filter(|finding| finding.file() == name);
        in_file.filter_map(|finding| diagnostics::quick_fix(finding, uri, params.range, &mut positions)).collect()
    }))
}

pub(crate) fn prepare_rename(workspace: &Workspace, params: PrepareRenameParams) -> HandlerResult<PrepareRenameResult> {
    let Some((Document { name, analysis, mut positions }, offset)) =
        document_at(workspace, &params.text_document_position_params)
    else {
        return Ok(None);
    };
    Ok(Some(PrepareRenameResult::Range(positions.range(&name, analysis.index().renamable(&name, offset)?))))
}

pub(crate) fn rename(workspace: &Workspace, params: RenameParams) -> HandlerResult<WorkspaceEdit> {
    let Some((Document { name, analysis, mut positions }, offset)) =
        document_at(workspace, &params.text_document_position_params)
    else {
        return Ok(None);
    };
    let mut changes = std::collections::HashMap::<_, Vec<_>>::new();
    for (location, new_text) in analysis.index().rename(&name, offset, &params.new_name)? {
        let Location { uri, range } = positions.location(location).ok_or(RequestError::InvalidPath)?;
        changes.entry(uri).or_default().push(TextEdit { range, new_text });
    }
    Ok(Some(WorkspaceEdit { changes: Some(changes), ..Default::default() }))
}
