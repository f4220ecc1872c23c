//! The requests about a place in a file. Each gives null for a file that is in no project, and only a rename is refused.

use flowc_compiler::tooling::{self, CompletionKind};
use gen_lsp_types::*;

use crate::workspace::{Document, Workspace};

type Answer<T> = Result<Option<T>, String>;

fn at<'a>(workspace: &'a Workspace, place: &TextDocumentPositionParams) -> Option<(Document<'a>, usize)> {
    let mut document = workspace.document(&place.text_document.uri)?;
    let offset = document.places.offset(&document.name, place.position)?;
    Some((document, offset))
}

pub(crate) fn completion(workspace: &Workspace, params: CompletionParams) -> Answer<CompletionResponse> {
    let Some((Document { name, analysis, mut places }, offset)) = at(workspace, &params.text_document_position_params)
    else {
        return Ok(None);
    };
    let found = tooling::complete(&analysis.sources, &name, offset);
    let range = places.range(&name, found.span);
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

pub(crate) fn hover(workspace: &Workspace, params: HoverParams) -> Answer<Hover> {
    Ok(at(workspace, &params.text_document_position_params).and_then(
        |(Document { name, analysis, mut places }, offset)| {
            let found = analysis.index().hover(&name, offset)?;
            // Names and descriptions are the author's text, which must not become links or pictures.
            let escaped = |letter: char| "\\`*_[]<>!#&~|".contains(letter).then_some('\\').into_iter().chain([letter]);
            let paragraphs = found.paragraphs.iter().map(|text| text.chars().flat_map(escaped).collect());
            let heading = format!("```text\n{}\n```", found.heading.replace(['\n', '\r'], " ").replace("```", "'''"));
            let contents = markdown([heading].into_iter().chain(paragraphs).collect::<Vec<_>>().join("\n\n"));
            Some(Hover { contents: Contents::MarkupContent(contents), range: Some(places.range(&name, found.span)) })
        },
    ))
}

fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

pub(crate) fn definition(workspace: &Workspace, params: DefinitionParams) -> Answer<DefinitionResponse> {
    Ok(at(workspace, &params.text_document_position_params).map(|(Document { name, analysis, mut places }, offset)| {
        let found = analysis.index().definitions(&name, offset);
        DefinitionResponse::Definition(Definition::LocationList(
            found.into_iter().filter_map(|place| places.location(place)).collect(),
        ))
    }))
}

pub(crate) fn references(workspace: &Workspace, params: ReferenceParams) -> Answer<Vec<Location>> {
    Ok(at(workspace, &params.text_document_position_params).map(|(Document { name, analysis, mut places }, offset)| {
        let found = analysis.index().references(&name, offset, params.context.include_declaration);
        found.into_iter().filter_map(|place| places.location(place)).collect()
    }))
}

pub(crate) fn symbols(workspace: &Workspace, params: DocumentSymbolParams) -> Answer<DocumentSymbolResponse> {
    Ok(workspace.document(&params.text_document.uri).map(|Document { name, analysis, mut places }| {
        #[expect(deprecated, reason = "the field has no default")]
        let symbol = |(id, node_type, span): (&str, &str, _)| {
            let range = places.range(&name, span);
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
        // An editor refuses a symbol with no name.
        analysis.index().nodes(&name).filter(|(id, ..)| !id.trim().is_empty()).map(symbol).collect::<Vec<_>>().into()
    }))
}

pub(crate) fn prepare_rename(workspace: &Workspace, params: PrepareRenameParams) -> Answer<PrepareRenameResult> {
    let Some((Document { name, analysis, mut places }, offset)) = at(workspace, &params.text_document_position_params)
    else {
        return Ok(None);
    };
    Ok(Some(PrepareRenameResult::Range(places.range(&name, analysis.index().renamable(&name, offset)?))))
}

pub(crate) fn rename(workspace: &Workspace, params: RenameParams) -> Answer<WorkspaceEdit> {
    let Some((Document { name, analysis, mut places }, offset)) = at(workspace, &params.text_document_position_params)
    else {
        return Ok(None);
    };
    let mut changes = std::collections::HashMap::<_, Vec<_>>::new();
    for (place, new_text) in analysis.index().rename(&name, offset, &params.new_name)? {
        let Location { uri, range } = places.location(place).ok_or("a file's path cannot be written as a URI")?;
        changes.entry(uri).or_default().push(TextEdit { range, new_text });
    }
    Ok(Some(WorkspaceEdit { changes: Some(changes), ..Default::default() }))
}
