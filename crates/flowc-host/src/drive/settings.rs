//! The settings of a host that stay with a run: its mocks, its model, and whether it may use the network.
//!
//! Each of these keeps requests from going somewhere. If a resumed run lost one because a flag was forgotten, a test
//! would charge a real card. So they are saved with the run. A later host can replace one by having its own, or lift all
//! of them with [`Host::live`].
//!
//! The run's time zone is saved here too, and no host changes it.

use std::sync::Arc;

use flowc_vm::{Answer, Request, RequestId, RequestKind, Value};

use super::Provider;
use crate::mocks::{Lookup, UnusedMocks};
use crate::start_time::Zone;
use crate::{Host, Mocks, object};

/// What answers `agent` nodes in place of the models that they name.
#[derive(Clone, PartialEq)]
pub(crate) enum ModelOverride {
    /// One model for all of them, by the names of its provider and itself.
    Named(String, String),
    /// A function of the embedder, which cannot be saved.
    Function,
}

#[derive(Default)]
pub(crate) struct RunSettings {
    mocks: Option<Arc<Mocks>>,
    unused_mocks: Option<Box<UnusedMocks>>,
    model: Option<ModelOverride>,
    is_offline: bool,
    /// `None` if the run has one fixed offset from UTC.
    pub(super) zone: Option<Zone>,
}

impl RunSettings {
    pub(super) fn of(host: &Host) -> RunSettings {
        let mut settings = RunSettings::default();
        settings.adopt(host);
        settings
    }

    /// Takes the settings that `host` has, and keeps the others unless it is live.
    pub(super) fn adopt(&mut self, host: &Host) {
        let is_same = self.mocks.as_ref().zip(host.mocks.as_ref()).is_some_and(|(own, new)| Arc::ptr_eq(own, new));
        if !is_same && (host.is_live || host.mocks.is_some()) {
            (self.mocks, self.unused_mocks) = (host.mocks.clone(), None);
        }
        if host.is_live || host.model.is_some() {
            self.model.clone_from(&host.model);
        }
        self.is_offline = host.network.map_or(self.is_offline && !host.is_live, |is_allowed| !is_allowed);
    }

    pub(super) fn has_mocks(&self) -> bool {
        self.mocks.is_some()
    }

    pub(super) fn take_mock(&mut self, request: &Request) -> Lookup<'_> {
        match &self.mocks {
            Some(mocks) => mocks.take(request, self.unused_mocks.get_or_insert_default()),
            None => Lookup::Unmocked,
        }
    }

    /// Notes that a request has been answered or cancelled.
    pub(super) fn close(&mut self, id: RequestId) {
        self.unused_mocks.iter_mut().for_each(|unused| unused.close(id));
    }

    /// Who serves a request that has no mock.
    pub(super) fn provider<'a>(&self, host: &'a Host, request: &Request) -> Option<&'a dyn Provider> {
        let may_be_remote = !(self.has_mocks() || self.is_offline || self.needs_function(request));
        host.providers().find(|provider| (may_be_remote || !provider.is_remote()) && provider.serves(request))
    }

    fn needs_function(&self, request: &Request) -> bool {
        request.kind() == RequestKind::Model && self.model == Some(ModelOverride::Function)
    }

    /// The request as its provider gets it.
    pub(super) fn prepare(&self, request: Request) -> Request {
        let mut payload = request.payload().as_object().cloned().unwrap_or_default();
        match (request.kind(), &self.model, &self.zone) {
            (RequestKind::Model, Some(ModelOverride::Named(provider, model)), _) => {
                payload.insert("provider", provider.as_str().into());
                payload.insert("model", model.as_str().into());
            }
            (RequestKind::Script, _, Some(zone)) => payload.insert("timeZone", zone.name().into()),
            _ => return request,
        }
        request.with_payload(payload.into())
    }

    /// The answer with the time at which it came.
    pub(super) fn timed(&self, answer: Answer, unix_ms: i64) -> Answer {
        self.zone.iter().fold(answer.at(unix_ms), |answer, zone| answer.utc_offset(zone.offset_at(unix_ms)))
    }

    /// Why a request cannot be served, and what to do about it. `no_mock_matches` says that its node has mocks.
    pub(super) fn refusal(&self, host: &Host, request: &Request, no_mock_matches: bool) -> Answer {
        let node = request.node();
        let wanted = match (request.kind(), request.payload().get("name").and_then(Value::as_str)) {
            (RequestKind::Tool, Some(name)) => format!("the tool `{name}`"),
            (kind, _) => format!("{} requests", kind.name()),
        };
        let message = if no_mock_matches {
            format!("no mock for `{node}` has a `match` that this request contains")
        } else if self.has_mocks() && host.mocks.is_none() {
            format!("the run began with mocks, and has none for `{node}`; resume it live, or with other mocks")
        } else if self.has_mocks() {
            format!("there is no mock for `{node}`, and nothing else serves {wanted}")
        } else if self.needs_function(request) {
            "the run began with a model function; give it one again, or resume it live to use the providers".to_owned()
        } else if request.kind() == RequestKind::Tool {
            let advice = host.tool_advice.unwrap_or("add it to the host");
            format!("nothing serves {wanted}; {advice}, or give `{node}` a mock")
        } else if self.is_offline {
            format!("nothing serves {wanted}, since the network is off for this run; give `{node}` a mock")
        } else {
            format!("nothing serves {wanted}; give `{node}` a mock")
        };
        Answer::error(&message).missing_setup()
    }

    /// The form in which a snapshot holds them.
    pub(super) fn to_value(&self) -> Value {
        if self.mocks.is_none() && self.model.is_none() && !self.is_offline && self.zone.is_none() {
            return Value::NULL;
        }
        let model = match &self.model {
            Some(ModelOverride::Named(provider, model)) => vec![provider.as_str().into(), model.as_str().into()].into(),
            Some(ModelOverride::Function) => "function".into(),
            None => Value::NULL,
        };
        object([
            ("mocks", self.mocks.as_ref().map_or(Value::NULL, |mocks| mocks.to_value())),
            ("unusedMocks", self.unused_mocks.as_ref().map_or(Value::NULL, |unused| unused.to_value())),
            ("model", model),
            ("offline", self.is_offline.into()),
            ("timeZone", self.zone.as_ref().map_or(Value::NULL, |zone| zone.name().into())),
        ])
    }

    /// Reads [`to_value`](Self::to_value). What cannot be read as mocks counts as empty ones, so that nothing is sent.
    pub(super) fn from_value(value: &Value) -> RunSettings {
        let part = |name| value.get(name).filter(|part| !part.is_null());
        let mocks = part("mocks").map(|mocks| Mocks::from_value(mocks).unwrap_or_default());
        let model = part("model").map(|model| match model.to_serde() {
            Ok((provider, model)) => ModelOverride::Named(provider, model),
            Err(_) => ModelOverride::Function,
        });
        RunSettings {
            unused_mocks: mocks
                .as_ref()
                .zip(part("unusedMocks"))
                .map(|(mocks, unused)| Box::new(mocks.unused_from(unused))),
            mocks: mocks.map(Arc::new),
            model,
            zone: part("timeZone").and_then(Value::as_str).and_then(Zone::named),
            is_offline: part("offline").and_then(Value::as_bool) == Some(true),
        }
    }
}
