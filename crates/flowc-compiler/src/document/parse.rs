//! Drives the YAML parser. JSON is a subset of YAML 1.2, so it also explains what is wrong with a JSON file.

use std::borrow::Cow;

use granit_parser::{Event, Marker, Parser, ScalarStyle, StructureStyle, Tag};

use super::build::{Builder, too_large};
use super::{Document, MAX_BYTES, MAX_NESTING, Style, json, mistake};
use crate::diagnostic::{Code, Finding};
use crate::span::Span;

/// How many bytes may be read over again to get past values that lack their quotes.
const REREAD_BUDGET: usize = 8 << 20;

/// Reads a file. `None` if too little of it could be understood to go on; `findings` then says why.
///
/// A YAML parser cannot go on after an error. But the commonest errors are one value that needed quotes, so such a
/// value is reported and blanked out, and the file is read again, to find the rest of its mistakes in the same pass.
pub(crate) fn parse<'s>(name: &str, source: &'s str, findings: &mut Vec<Finding>) -> Option<Document<'s>> {
    if source.len() > MAX_BYTES {
        findings.push(too_large(Span::default()));
        return None;
    }
    let is_json = name.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("json"));
    if let Some(fence) = mistake::markdown_fence(source) {
        findings.push(fence);
        return None;
    }
    let mut text = Cow::Borrowed(source);
    let mut blanked = Vec::new();
    loop {
        let mut builder = Builder::new(source, &blanked);
        let fed = if is_json && json::is_json(source) {
            json::feed(source, &mut builder).map_err(Stop::Refused)
        } else {
            feed(&text, is_json, &mut builder)
        };
        let last = match fed {
            Ok(()) => return Some(builder.finish(findings)),
            Err(Stop::Refused(finding)) => finding,
            Err(Stop::Malformed(kind, offset)) => match mistake::unquoted_value(&text, &kind, offset) {
                Some((span, reason)) if !is_json && blanked.last().is_none_or(|&last| last < span.start) => {
                    findings.push(mistake::needs_quotes(source, span, reason));
                    blanked.push(span.start);
                    if blanked.len() * source.len() > REREAD_BUDGET {
                        return None;
                    }
                    text.to_mut().replace_range(span.range(), &"x".repeat(span.range().len()));
                    continue;
                }
                _ => mistake::explain(source, &kind, offset, is_json),
            },
        };
        findings.extend(builder.abandon());
        findings.push(last);
        return None;
    }
}

enum Stop {
    Malformed(granit_parser::ErrorKind, usize),
    Refused(Finding),
}

fn feed(text: &str, is_json: bool, builder: &mut Builder) -> Result<(), Stop> {
    let body = text.strip_prefix('\u{feff}').unwrap_or(text);
    let offset = |marker: &Marker| text.len() - body.len() + marker.byte_offset().unwrap_or(0).min(body.len());
    let options = granit_parser::options! {
        emit_comments: false,
        simple_key_max_lookahead: 1 << 20,
        flow_nesting_limit: MAX_NESTING + 1,
        block_nesting_limit: MAX_NESTING + 1,
    };
    let mut document_start = Span::default();
    for event in Parser::new_from_str_with_options(body, options) {
        let (event, place) = event.map_err(|error| Stop::Malformed(error.kind().clone(), offset(error.marker())))?;
        let start = offset(&place.start);
        let span = Span::of(start..offset(&place.end).max(start));
        // To YAML, the `!` of `! ${done}` is a tag. Dropping it would turn the condition round.
        if event.tag().is_some_and(|tag| tag.core_suffix().is_none()) {
            let kind = granit_parser::ErrorKind::InvalidTagTerminator;
            return Err(Stop::Malformed(kind, place.tag_start().as_ref().map_or(start, offset)));
        }
        let is_blank = matches!(&event, Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. }
            if value.is_empty() || (value == "~" && &text[span.range()] != "~"));
        if event.is_node() && builder.has_root() {
            // A `---` after the last line opens a document with nothing in it, which does no harm.
            if is_blank {
                continue;
            }
            let finding = Finding::new(Code::Syntax, document_start, "a second YAML document starts here");
            return Err(Stop::Refused(finding.help("a file holds one document; move the rest to a file of its own")));
        }
        match event {
            Event::DocumentStart { .. } => document_start = span,
            Event::Scalar { .. } if is_blank && !builder.is_open() => {}
            Event::Scalar { anchor_id, tag, .. } if is_blank => builder.blank(span, anchor_id, tag_name(&tag)),
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let style = match style {
                    ScalarStyle::Plain { .. } => Style::Plain,
                    ScalarStyle::SingleQuoted { .. } => Style::SingleQuoted,
                    ScalarStyle::DoubleQuoted { .. } => Style::DoubleQuoted,
                    _ => Style::Block,
                };
                if style == Style::Plain
                    && is_json
                    && let Some(finding) = mistake::not_json(text, span, builder.expects_key())
                {
                    return Err(Stop::Refused(finding));
                }
                builder.scalar(&value, style, span, anchor_id, tag_name(&tag));
            }
            Event::SequenceStart { style, anchor_id, .. } => {
                builder.open(false, style == StructureStyle::Flow, span, anchor_id).map_err(Stop::Refused)?;
            }
            Event::MappingStart { style, anchor_id, .. } => {
                builder.open(true, style == StructureStyle::Flow, span, anchor_id).map_err(Stop::Refused)?;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => builder.close(span),
            Event::Alias { anchor_id, .. } => builder.alias(anchor_id, span).map_err(Stop::Refused)?,
            _ => {}
        }
    }
    Ok(())
}

fn tag_name<'t>(tag: &'t Option<Cow<Tag>>) -> Option<&'t str> {
    tag.as_ref()?.core_suffix()
}
