//! The text form of a timeline, for a person to read.
//!
//! Each step is a row of a table, indented by its depth, and its details follow on lines of their own. The lines are in
//! the order in which things happened. So if an agent calls its model again after a tool's steps, that request follows
//! those steps, under a second row for the agent.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter, Write};

use flowc_vm::protocol::{Message, Part, Role, Usage, key};
use flowc_vm::{CallKind, Captured, Completion, RequestKind, Value};

use super::Timeline;
use super::step::{AgentRole, Detail, DetailKind, Exchange, Note, RequestStatus, TimelineStep};

/// A longer value is shortened. Its middle is left out, since a prompt often ends with its question.
const MAX_VALUE_CHARACTERS: usize = 200;
const MAX_ERROR_CHARACTERS: usize = 600;
const MAX_MESSAGES: usize = 12;
const MAX_INDENT: usize = 12;
/// A longer name pushes only its own row out of line.
const MAX_NODE_WIDTH: usize = 44;

impl Display for Timeline {
    fn fmt(&self, output: &mut Formatter<'_>) -> fmt::Result {
        self.write_heading(output)?;
        let mut table = Table::new(self, output);
        table.write_steps(self)?;
        self.write_ending(output)
    }
}

impl Timeline {
    fn write_heading(&self, output: &mut Formatter<'_>) -> fmt::Result {
        let field = |name| shortened(text_at(&self.summary, name), MAX_VALUE_CHARACTERS);
        write!(output, "run      {}", field("run"))?;
        if !field("conversation").is_empty() {
            write!(output, ", a turn of the conversation `{}`", field("conversation"))?;
        }
        writeln!(output, "\nentry    {}", field("entry"))?;
        let plural = if self.step_count() == 1 { "" } else { "s" };
        write!(output, "started  {}\nstatus   {}", field("started"), field("status"))?;
        if !matches!(self.steps.opening_notes[..], [Detail { kind: DetailKind::Note(Note::NoJournal), .. }]) {
            write!(output, " after {} step{plural} and {}", self.step_count(), duration(self.duration_ms))?;
        }
        if let Some(usage) = &self.usage {
            write!(output, ", {}", tokens(usage.total()))?;
            for (model, usage) in usage.models() {
                write!(output, "\nmodel    {}: {}", shortened(model, MAX_VALUE_CHARACTERS), tokens(usage))?;
            }
        }
        match self.repeated_sends {
            0 => {}
            1 => output.write_str("\nresent   1 request, which may have arrived before")?,
            count => write!(output, "\nresent   {count} requests, which may have arrived before")?,
        }
        output.write_str("\n\n")
    }

    fn write_ending(&self, output: &mut Formatter<'_>) -> fmt::Result {
        if let Some(error) = self.outcome.get("error") {
            writeln!(output, "\nerror    {}", located_error(error))?;
        } else if let Some(result) = self.outcome.get("result") {
            writeln!(output, "\nresult   {}", json(result))?;
        }
        for (index, question) in items_at(&self.summary, "pending").iter().enumerate() {
            let [id, node, prompt] = ["id", "node", "prompt"].map(|name| line(text_at(question, name)));
            writeln!(output, "{}pending  question {id} at {node}: {prompt}", if index == 0 { "\n" } else { "" })?;
        }
        Ok(())
    }
}

/// Writes the rows of the steps, and the lines between them.
struct Table<'a, 'f> {
    output: &'a mut Formatter<'f>,
    step_width: usize,
    /// It is 0 if the run has no branches, and the column is then left out.
    branch_width: usize,
    node_width: usize,
    type_width: usize,
    /// The step that the lines which are written next appear to belong to.
    latest_row: Option<u64>,
}

impl<'a, 'f> Table<'a, 'f> {
    fn new(timeline: &Timeline, output: &'a mut Formatter<'f>) -> Self {
        let widest = |width: fn(&TimelineStep) -> usize| timeline.steps().map(width).max().unwrap_or(0).max(4);
        let last_branch = timeline.steps().map(|step| step.branch).max().unwrap_or(0);
        Table {
            output,
            step_width: timeline.step_count().to_string().len().max(4),
            branch_width: if last_branch == 0 { 0 } else { last_branch.to_string().len().max(6) },
            node_width: widest(|step| (indent(step) + step.place.node().chars().count()).min(MAX_NODE_WIDTH)),
            type_width: widest(|step| step.place.node_type().len()),
            latest_row: None,
        }
    }

    fn write_steps(&mut self, timeline: &Timeline) -> fmt::Result {
        if timeline.step_count() > 0 {
            self.row(["STEP", "AT", "BRANCH", "NODE", "TYPE", "TOOK", ""])?;
        }
        for detail in &timeline.steps.opening_notes {
            self.detail(None, detail)?;
        }
        let (mut waiting, mut previous) = (BTreeMap::new(), 0);
        for step in timeline.steps() {
            self.details_before(step.number, &mut waiting)?;
            if step.number > previous + 1 {
                writeln!(self.output, "-- steps {} to {} are left out", previous + 1, step.number - 1)?;
            }
            previous = step.number;
            self.step(step)?;
            waiting.extend(step.details.iter().map(|detail| (detail.sequence, (step, detail))));
        }
        self.details_before(u64::MAX, &mut waiting)
    }

    /// Writes the waiting details that happened before a step began.
    fn details_before(&mut self, next: u64, waiting: &mut BTreeMap<u64, (&TimelineStep, &Detail)>) -> fmt::Result {
        while let Some(entry) = waiting.first_entry().filter(|entry| entry.get().1.after_step < next) {
            let (step, detail) = entry.remove();
            self.detail(Some(step), detail)?;
            if last_own_detail(step).is_some_and(|last| last.sequence == detail.sequence) {
                self.error_of(step)?;
            }
        }
        Ok(())
    }

    fn row(&mut self, [step, at, branch, node, node_type, took, remark]: [&str; 7]) -> fmt::Result {
        let Table { step_width, branch_width, node_width, type_width, .. } = *self;
        let mut row = format!("{step:>step_width$}  {at:>7}  ");
        if branch_width > 0 {
            write!(row, "{branch:>branch_width$}  ")?;
        }
        write!(row, "{node:node_width$}  {node_type:type_width$}  {took:>7}  {remark}")?;
        writeln!(self.output, "{}", row.trim_end())
    }

    fn step_row(&mut self, step: &TimelineStep, at_ms: i64, took: &str, remark: &str) -> fmt::Result {
        self.latest_row = Some(step.number);
        let (number, branch) = (step.number.to_string(), step.branch.to_string());
        let node = format!("{:indent$}{}", "", line(step.place.node()), indent = indent(step));
        self.row([&number, &duration(at_ms), &branch, &node, step.place.node_type(), took, remark])
    }

    fn step(&mut self, step: &TimelineStep) -> fmt::Result {
        let mut remarks = Vec::new();
        if let Some(Detail { kind: DetailKind::Call { kind, arguments }, .. }) = step.details.first() {
            let arguments = Some(captured(arguments)).filter(|text| text != "{}").map(|text| format!(" {text}"));
            let purpose = if *kind == CallKind::Tool { "tool " } else { "" };
            remarks.push(format!("{purpose}{}{}", line(step.place.flow()), arguments.unwrap_or_default()));
        }
        match step.completion() {
            Some(Completion::Done(Some(result))) if step.place.node_type() == "end" => {
                remarks.push(format!("returns {}", captured(result)));
            }
            Some(Completion::Done(_)) => {}
            Some(Completion::Failed(_)) => remarks.push("FAILED".to_owned()),
            _ => remarks.push(step.status().to_owned()),
        }
        let took = step.duration_ms().filter(|&took_ms| took_ms > 0).map(duration).unwrap_or_default();
        self.step_row(step, step.began_ms, &took, &remarks.join(", "))?;
        if last_own_detail(step).is_none() { self.error_of(step) } else { Ok(()) }
    }

    /// Writes a step's error, unless the step only passed on the error of a call or a branch.
    fn error_of(&mut self, step: &TimelineStep) -> fmt::Result {
        let Some(Completion::Failed(error)) = step.completion() else { return Ok(()) };
        let is_own =
            |origin: &flowc_vm::Place| (origin.flow(), origin.node()) == (step.place.flow(), step.place.node());
        if error.trace().first().is_none_or(is_own) {
            self.labelled(Some(step), "error", &error_text(&error.to_value()))?;
        }
        Ok(())
    }

    /// Writes one line of a step's details.
    fn labelled(&mut self, step: Option<&TimelineStep>, label: &str, text: &str) -> fmt::Result {
        let branch_width = if self.branch_width > 0 { self.branch_width + 2 } else { 0 };
        let margin = self.step_width + 13 + branch_width + step.map_or(0, indent);
        writeln!(self.output, "{:margin$}{}", "", format!("{label}: {text}").trim_end())
    }

    fn detail(&mut self, step: Option<&TimelineStep>, detail: &Detail) -> fmt::Result {
        if let Some(step) = step.filter(|step| self.latest_row != Some(step.number))
            && !matches!(detail.kind, DetailKind::Note(_))
        {
            self.step_row(step, detail.at_ms, "", "continued")?;
        }
        let earlier = || step.into_iter().flat_map(|step| step.details_before(detail.sequence));
        match &detail.kind {
            DetailKind::Call { .. } => Ok(()),
            DetailKind::Exchange(exchange) => {
                let since_last_request = earlier().take_while(|kind| !matches!(kind, DetailKind::Exchange(_)));
                let tool_errors = since_last_request.filter_map(|kind| match kind {
                    DetailKind::ToolError { error, .. } => Some(error),
                    _ => None,
                });
                self.request(step, exchange, &Vec::from_iter(tool_errors))?;
                if exchange.ends_later { Ok(()) } else { self.outcome(step, exchange) }
            }
            DetailKind::EndOfExchange(id) => {
                let exchange = earlier().find_map(|kind| match kind {
                    DetailKind::Exchange(exchange) if exchange.id == *id => Some(exchange),
                    _ => None,
                });
                exchange.map_or(Ok(()), |exchange| self.outcome(step, exchange))
            }
            DetailKind::Retry { attempt, delay_ms, error } => {
                let wait = duration(i64::try_from(*delay_ms).unwrap_or(i64::MAX));
                self.labelled(
                    step,
                    "retry",
                    &format!("attempt {attempt} in {wait}, after {}", error_text(&error.to_value())),
                )
            }
            DetailKind::ToolError { tool, error } => {
                self.labelled(step, "tool error", &format!("{}: {}", line(tool), error_text(error)))
            }
            DetailKind::Output(text) => self.labelled(step, "output", &plain(text)),
            DetailKind::Note(note) => self.note(note),
        }
    }

    fn note(&mut self, note: &Note) -> fmt::Result {
        self.latest_row = None;
        let text = match note {
            Note::NoJournal => "the run finished under a release of flowc that kept no steps".to_owned(),
            Note::EarlierStepsLost => {
                "the run's earlier steps were not kept, so the steps are counted from here".to_owned()
            }
            Note::EarlierRequest { node, .. } => format!("{} had begun earlier", line(node)),
            Note::Error(error) => located_error(error),
            Note::Interruption => "the run was interrupted".to_owned(),
            Note::UndoneFailure(error) => format!("the run failed: {}", located_error(error)),
            Note::Retry { has_new_program: false } => "the run was retried".to_owned(),
            Note::Retry { has_new_program: true } => "the run was retried on edited flows".to_owned(),
            Note::Migration => "the run moved to edited flows".to_owned(),
            Note::Fork { run } => format!("the run was forked here from {}", line(run)),
            Note::Limits => "the run's limits were changed".to_owned(),
        };
        writeln!(self.output, "-- {text}")?;
        let Note::EarlierRequest { exchange, .. } = note else { return Ok(()) };
        self.request(None, exchange, &[])?;
        self.outcome(None, exchange)
    }

    /// `tool_errors` are the errors of the model's latest tool calls, which have been written already.
    fn request(&mut self, step: Option<&TimelineStep>, exchange: &Exchange, tool_errors: &[&Value]) -> fmt::Result {
        if exchange.send > 1 {
            self.labelled(step, "resent", &format!("send {}, with the same key", exchange.send))?;
        }
        request_lines(exchange, tool_errors).into_iter().try_for_each(|(label, text)| self.labelled(step, label, &text))
    }

    fn outcome(&mut self, step: Option<&TimelineStep>, exchange: &Exchange) -> fmt::Result {
        let mut facts = Vec::from_iter(exchange.duration_ms.filter(|&took_ms| took_ms > 0).map(duration));
        facts.extend(exchange.usage.as_ref().map(|&(_, usage)| tokens(usage)));
        let mut facts = if facts.is_empty() { String::new() } else { format!("  ({})", facts.join(", ")) };
        let outcome = match (exchange.status, &exchange.answer) {
            (RequestStatus::Answered, Some(answer)) => answer_lines(exchange.kind, answer),
            (RequestStatus::TimedOut, _) => vec![("no answer", "timed out".to_owned())],
            (RequestStatus::Cancelled, _) => vec![("no answer", "cancelled".to_owned())],
            (RequestStatus::Interrupted, _) => vec![("no answer", "interrupted".to_owned())],
            _ => Vec::new(),
        };
        outcome
            .into_iter()
            .try_for_each(|(label, text)| self.labelled(step, label, &(text + &std::mem::take(&mut facts))))
    }
}

/// The last of a step's details that has lines under the step's row.
fn last_own_detail(step: &TimelineStep) -> Option<&Detail> {
    step.details.iter().rfind(|detail| !matches!(detail.kind, DetailKind::Note(_) | DetailKind::Call { .. }))
}

fn indent(step: &TimelineStep) -> usize {
    2 * step.depth.min(MAX_INDENT)
}

fn request_lines(
    Exchange { kind, role, payload, .. }: &Exchange,
    tool_errors: &[&Value],
) -> Vec<(&'static str, String)> {
    let text = |name| line(text_at(payload, name));
    let with_data = |start: String, names: &[&str]| {
        let is_empty = |data: &Value| data.is_null() || data.as_object().is_some_and(|fields| fields.is_empty());
        let data = names.iter().filter_map(|name| payload.get(name)).filter(|data| !is_empty(data));
        vec![(kind.name(), data.fold(start, |text, data| text + " " + &json(data)))]
    };
    match kind {
        RequestKind::Tool => with_data(text(key::NAME), &[key::ARGS]),
        RequestKind::Http => {
            // An empty body is not the same as none, so it is always shown.
            let body = key::HTTP_BODIES.iter().find_map(|name| payload.get(name));
            let body = body.map(|body| format!(" {}", json(body))).unwrap_or_default();
            let mut lines = with_data(text(key::METHOD) + " " + &text(key::URL), &[key::QUERY]);
            lines[0].1 += &body;
            lines
        }
        RequestKind::Script => with_data(text(key::MODULE), &[key::PROPS]),
        RequestKind::Ask if *role == Some(AgentRole::Approval) => {
            let call = payload.get(key::DATA).unwrap_or(&Value::NULL);
            let (tool, arguments) = (line(text_at(call, "tool")), call.get(key::ARGS).map(json).unwrap_or_default());
            let to = Some(text(key::TO)).filter(|to| !to.is_empty()).map(|to| format!("(to {to}) "));
            vec![("approval", format!("{}{tool} {arguments}", to.unwrap_or_default()))]
        }
        RequestKind::Ask if text(key::TO).is_empty() => with_data(text(key::PROMPT), &[key::DATA]),
        RequestKind::Ask => with_data(format!("(to {}) {}", text(key::TO), text(key::PROMPT)), &[key::DATA]),
        _ => {
            let mut model = vec![text(key::PROVIDER), text(key::MODEL)];
            model.retain(|part| !part.is_empty());
            let model = if model.is_empty() { "the default model".to_owned() } else { model.join("/") };
            let heading = role.map(|role| (role.name(), format!("asks {model}")));
            heading.into_iter().chain(message_lines(payload, tool_errors)).collect()
        }
    }
}

/// The new messages of a model's request, without the tool calls and tool errors that have just been shown.
fn message_lines(payload: &Value, tool_errors: &[&Value]) -> Vec<(&'static str, String)> {
    let mut messages = items_at(payload, "messages").iter().map(Message::new).peekable();
    // The next round of an agent begins with the model's own answer.
    messages.next_if(|first| first.tool_calls().len() > 0 && payload.get("earlierMessages") != Some(&0.into()));
    let describe = |role: Role, part: Part<'_>| match part {
        Part::Text(text) => Some((role.name(), line(text))),
        Part::ToolCall(call) => Some((role.name(), format!("calls {} {}", line(call.name), json(call.args)))),
        Part::ToolResult(result) => match tool_errors.iter().find_map(|error| after_error(result.content, error)) {
            Some("") => None,
            Some(rest) => Some(("tool result", format!("(the error above){}", line(rest)))),
            None => Some(("tool result", line(result.content))),
        },
        _ => None,
    };
    let mut lines = Vec::new();
    for message in messages {
        lines.extend(message.parts().filter_map(|part| describe(message.role(), part)));
        lines.extend(file_lines(message.as_value()));
    }
    if lines.len() > MAX_MESSAGES {
        let middle = 2..lines.len() - (MAX_MESSAGES - 3);
        let summary = ("…", format!("{} more messages", middle.len()));
        lines.splice(middle, [summary]);
    }
    lines
}

/// A line for each file of a message or an answer. A timeline holds only their summaries.
fn file_lines(owner: &Value) -> impl Iterator<Item = (&'static str, String)> {
    items_at(owner, "files").iter().map(|file| {
        let [name, media_type] = ["name", "mediaType"].map(|field| line(text_at(file, field)));
        ("file", format!("{name} ({media_type}, {} bytes)", file.get("size").map(json).unwrap_or_default()))
    })
}

/// What a tool's result tells the model besides `error`, if it begins with that error.
fn after_error<'a>(result: &'a str, error: &Value) -> Option<&'a str> {
    result.strip_prefix(text_at(error, "type"))?.strip_prefix(": ")?.strip_prefix(text_at(error, "message"))
}

fn answer_lines(kind: RequestKind, answer: &Value) -> Vec<(&'static str, String)> {
    if let Some(error) = answer.get("error") {
        let details = answer.get("details").map(|details| format!(" {}", json(details))).unwrap_or_default();
        return vec![("failed", plain(error) + &details)];
    }
    let calls = items_at(answer, "toolCalls");
    let is_prose = matches!(kind, RequestKind::Model | RequestKind::Ask);
    let result =
        answer.get("result").filter(|result| calls.is_empty() || !(result.is_null() || plain(result).is_empty()));
    let mut lines =
        Vec::from_iter(result.map(|result| ("answer", if is_prose { plain(result) } else { json(result) })));
    lines.extend(file_lines(answer));
    for call in calls {
        let arguments = call.get(key::ARGS).map(json).unwrap_or_default();
        lines.push(("tool call", format!("{} {arguments}", line(text_at(call, key::NAME)))));
    }
    let changes = ["writes", "edits", "deletes", "sessionWrites", "sessionEdits", "sessionDeletes", "turns"];
    lines.extend(changes.into_iter().filter_map(|name| Some((name, json(answer.get(name)?)))));
    lines
}

fn text_at<'a>(object: &'a Value, name: &str) -> &'a str {
    object.get(name).and_then(Value::as_str).unwrap_or_default()
}

fn items_at<'a>(object: &'a Value, name: &str) -> &'a [Value] {
    object.get(name).and_then(Value::as_array).unwrap_or_default()
}

fn error_text(error: &Value) -> String {
    format!("{}: {}", line(text_at(error, "type")), shortened(text_at(error, "message"), MAX_ERROR_CHARACTERS))
}

fn located_error(error: &Value) -> String {
    match ["flow", "node"].map(|name| line(text_at(error, name))) {
        [_, node] if node.is_empty() => error_text(error),
        [flow, node] => format!("{} (in {flow}, at {node})", error_text(error)),
    }
}

fn captured(captured: &Captured) -> String {
    match captured {
        Captured::Value(value) => json(value),
        Captured::Preview(text) => line(text),
    }
}

fn json(value: &Value) -> String {
    line(&value.without_file_data().to_json().unwrap_or_else(|_| "…".to_owned()))
}

/// Text without quotes, and anything else as JSON.
fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| json(value), line)
}

fn line(text: &str) -> String {
    shortened(text, MAX_VALUE_CHARACTERS)
}

/// Puts text on one line of about `limit` characters, with its control characters escaped.
fn shortened(text: &str, limit: usize) -> String {
    if let Some(left_out) = text.chars().count().checked_sub(limit).filter(|&excess| excess > 20) {
        let offset = |count| text.char_indices().nth(count).map_or(text.len(), |(offset, _)| offset);
        let (start, end) = (&text[..offset(limit * 3 / 4)], &text[offset(limit * 3 / 4 + left_out)..]);
        return format!("{} …({left_out} more)… {}", shortened(start, limit), shortened(end, limit));
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => shown.push_str("\\n"),
            '\t' => shown.push_str("\\t"),
            _ if character.is_control() => _ = write!(shown, "\\u{:04x}", u32::from(character)),
            _ => shown.push(character),
        }
    }
    shown
}

fn tokens(usage: Usage) -> String {
    let cached = if usage.cached_tokens > 0 { format!(" ({} cached)", usage.cached_tokens) } else { String::new() };
    format!("{} tokens in{cached}, {} out", usage.input_tokens, usage.output_tokens)
}

/// A length of time in at most seven characters, unless it exceeds 999 days.
fn duration(ms: i64) -> String {
    let seconds = ms / 1000;
    match seconds {
        ..1 => format!("{ms}ms"),
        1..60 => format!("{seconds}.{:02}s", ms % 1000 / 10),
        60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        3600..86_400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        _ => format!("{}d{:02}h", seconds / 86_400, seconds / 3600 % 24),
    }
}
