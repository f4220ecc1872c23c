//! The options of a new run, as users give them.
//!
//! The command's flags, Python's keyword arguments, the JSON of the C library and of Temporal, and the turns of a test
//! case all fill in one [`StartOptions`]. It checks each value, and builds the VM's [`Start`].

use flowc_vm::{EntryError, Limits, Object, Program, Start, Value};

use crate::attachments::{AttachmentError, check_attachments};
use crate::limits::{InvalidLimits, Limit, LimitOverrides};

/// The input and settings of a new run. Every option may be left out.
///
/// ```
/// use flowc_runtime::StartOptions;
///
/// let mut options = StartOptions::default();
/// options.set("message", &"Hello".into())?;
/// assert_eq!(options.message.as_deref(), Some("Hello"));
/// assert_eq!(options.set("message", &4.into()).unwrap_err().to_string(), "`message` must be text, not a number");
/// # Ok::<(), flowc_runtime::OptionError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct StartOptions {
    /// `entry`: the entry to run. See [`choose_entry`] for the default.
    pub entry: Option<String>,
    /// `input`: the first dictionary.
    pub input: Option<Object>,
    /// `vars` and `textVars`: the custom variables, in the order in which they were given.
    pub variables: Vec<(String, VariableValue)>,
    /// `message`: the user's message.
    pub message: Option<String>,
    /// `attachments`: the files of the user's message.
    pub attachments: Vec<Value>,
    /// `conversation`: the state that the conversation's previous run left.
    pub conversation: Option<Value>,
    /// `runId`: the id from which idempotency keys are made.
    pub run_id: Option<String>,
    /// `sessionId`: the root flow's `sys.sessionId`.
    pub session_id: Option<String>,
    /// `requestId`: the value of `sys.requestId`.
    pub request_id: Option<String>,
    /// `nowMs`: the start time in Unix milliseconds.
    pub now_ms: Option<i64>,
    /// `utcOffsetMinutes`: the offset of that time, in minutes east of UTC.
    pub utc_offset_minutes: i16,
    /// `trace`: whether the run reports each step through the flow.
    pub trace: bool,
    /// `limits`: the limits that differ from the defaults.
    pub limits: LimitOverrides,
}

/// The value that a user gave for a custom variable.
#[derive(Clone, Debug)]
pub enum VariableValue {
    /// A value that is used as it is.
    Json(Value),
    /// Text that a person typed. It is read as JSON if the variable's declaration calls for that.
    Text(String),
}

/// An option of a run cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("`{name}` {problem}")]
pub struct OptionError {
    /// The option's name.
    pub name: String,
    /// What is wrong with it.
    pub problem: OptionProblem,
}

/// What is wrong with an option. The message follows the option's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OptionProblem {
    /// There is no option of that name.
    #[error("is not an option of a run")]
    Unknown,
    /// The value has the wrong type.
    #[error("must be {expected}, not {found}")]
    WrongType {
        /// The type that the option takes.
        expected: &'static str,
        /// The type of the value.
        found: &'static str,
    },
    /// The value is not a whole number in the option's range.
    #[error("must be a whole number within its range")]
    OutOfRange,
    /// The files cannot be attached.
    #[error("cannot be used: {0}")]
    Attachment(#[from] AttachmentError),
    /// The object of limits cannot be used.
    #[error(transparent)]
    Limits(#[from] InvalidLimits),
}

/// No entry could be chosen. If there are several, the message says how to name one.
#[derive(Debug, thiserror::Error)]
#[error("{cause}{}", if matches!(cause, EntryError::Several(_)) { format!("; name one with {option_name}") } else { String::new() })]
pub struct EntryChoiceError {
    cause: EntryError,
    option_name: &'static str,
}

/// Chooses the entry to run: the one that is named, or else the one to which an agent has handed the `conversation`, or
/// else the program's default.
///
/// `option_name` is how the caller's users name an entry, such as `--entry`. The error for several entries quotes it.
pub fn choose_entry<'a>(
    program: &'a Program,
    name: Option<&str>,
    conversation: Option<&Value>,
    option_name: &'static str,
) -> Result<&'a str, EntryChoiceError> {
    let name = name.or_else(|| program.handoff_entry(conversation?));
    program.choose_entry(name).map_err(|cause| EntryChoiceError { cause, option_name })
}

impl StartOptions {
    /// Sets one option by its name in JSON. Null leaves the option as it is.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<(), OptionError> {
        if value.is_null() {
            return Ok(());
        }
        self.set_non_null(name, value).map_err(|problem| OptionError { name: name.to_owned(), problem })
    }

    fn set_non_null(&mut self, name: &str, value: &Value) -> Result<(), OptionProblem> {
        let wrong_type = |expected, found: &Value| OptionProblem::WrongType { expected, found: found.description() };
        let text = || value.as_str().map(str::to_owned).ok_or_else(|| wrong_type("text", value));
        let object = || value.as_object().ok_or_else(|| wrong_type("an object", value));
        match name {
            "entry" => self.entry = Some(text()?),
            "input" => self.input = Some(object()?.clone()),
            "vars" => {
                let variables = object()?.iter();
                self.variables.extend(variables.map(|(name, value)| (name.into(), VariableValue::Json(value.clone()))));
            }
            "textVars" => {
                for (variable, typed) in object()?.iter() {
                    let typed = typed.as_str().ok_or_else(|| wrong_type("text for each variable", typed))?;
                    self.variables.push((variable.to_owned(), VariableValue::Text(typed.to_owned())));
                }
            }
            "message" => self.message = Some(text()?),
            "attachments" => {
                let files = value.as_array().ok_or_else(|| wrong_type("a list", value))?;
                check_attachments(files)?;
                self.attachments = files.to_vec();
            }
            "conversation" => self.conversation = Some(value.clone()),
            "runId" => self.run_id = Some(text()?),
            "sessionId" => self.session_id = Some(text()?),
            "requestId" => self.request_id = Some(text()?),
            "nowMs" => self.now_ms = Some(value.to_serde().map_err(|_| OptionProblem::OutOfRange)?),
            "utcOffsetMinutes" => self.utc_offset_minutes = value.to_serde().map_err(|_| OptionProblem::OutOfRange)?,
            "trace" => self.trace = value.as_bool().ok_or_else(|| wrong_type("true or false", value))?,
            "limits" => self.limits = LimitOverrides::from_value(value, &Limit::OF_VM)?,
            _ => return Err(OptionProblem::Unknown),
        }
        Ok(())
    }

    /// The options that are set, under the names that [`set`](Self::set) takes.
    pub fn to_object(&self) -> Object {
        let (mut values, mut texts) = (Object::new(), Object::new());
        for (name, value) in &self.variables {
            match value {
                VariableValue::Json(value) => values.insert(name, value.clone()),
                VariableValue::Text(text) => texts.insert(name, text.as_str().into()),
            }
        }
        let text = |text: &Option<String>| text.as_deref().map(Value::from);
        let unless_empty = |object: Object| (!object.is_empty()).then(|| object.into());
        let options = [
            ("entry", text(&self.entry)),
            ("input", self.input.clone().map(Value::from)),
            ("vars", unless_empty(values)),
            ("textVars", unless_empty(texts)),
            ("message", text(&self.message)),
            ("attachments", (!self.attachments.is_empty()).then(|| self.attachments.clone().into())),
            ("conversation", self.conversation.clone()),
            ("runId", text(&self.run_id)),
            ("sessionId", text(&self.session_id)),
            ("requestId", text(&self.request_id)),
            ("nowMs", self.now_ms.map(Value::from)),
            ("utcOffsetMinutes", self.now_ms.map(|_| i64::from(self.utc_offset_minutes).into())),
            ("trace", self.trace.then(|| true.into())),
            ("limits", unless_empty(self.limits.to_object())),
        ];
        options.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// The text of the user's message, if there is one. Files alone make a message whose text is empty.
    pub fn message_text(&self) -> Option<&str> {
        self.message.as_deref().or((!self.attachments.is_empty()).then_some(""))
    }

    /// Builds what [`Program::start`] takes.
    pub fn to_start(&self) -> Start {
        let mut start = Start::new().limits(self.limits.apply(Limits::default())).trace(self.trace);
        for (name, value) in &self.variables {
            start = match value {
                VariableValue::Json(value) => start.variable(name, value.clone()),
                VariableValue::Text(text) => start.variable_text(name, text),
            };
        }
        start = self.input.iter().cloned().fold(start, Start::dictionary);
        start = self.message.as_deref().into_iter().fold(start, Start::message);
        start = self.attachments.iter().cloned().fold(start, Start::attach);
        start = self.conversation.iter().cloned().fold(start, Start::conversation);
        start = self.run_id.as_deref().into_iter().fold(start, Start::run_id);
        start = self.session_id.as_deref().into_iter().fold(start, Start::session_id);
        start = self.request_id.as_deref().into_iter().fold(start, Start::request_id);
        match self.now_ms {
            Some(now_ms) => start.now(now_ms, self.utc_offset_minutes),
            None => start,
        }
    }
}
