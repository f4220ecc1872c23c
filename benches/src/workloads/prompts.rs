//! The `prompts` workload: building a request to a model from templates of several kilobytes with many placeholders.

use anyhow::{Context, Result};
use flowc_vm::{Answer, Object, Value};
use serde_json::{Value as Json, json};

use super::{Input, Method, Prepared, Scale, Size, Workload, each_input};
use crate::flow::{self, Flow};
use crate::random::Random;

pub const WORKLOAD: Workload = Workload {
    name: "prompts",
    unit: "run",
    sizes: &[Size::of("runs", input)],
    method: Method::Passes { prepare, rust_baseline: None },
};

fn input(scale: Scale) -> Input {
    let (mut random, units) = (Random::new(), scale.of(200));
    Input { data: (0..units).map(|id| ticket(id, &mut random)).collect(), units }
}

fn ticket(id: usize, random: &mut Random) -> Json {
    let mut article = || json!({"title": random.words(5), "updated": "2026-03-09", "text": random.words(150)});
    json!({
        "articles": {"first": article(), "second": article(), "third": article()},
        "company": {"name": "Example Files", "product": "shared folders", "agent": "Support", "tone": "plain", "words": 180},
        "policy": {"refund": 50, "days": 30, "team": "the billing team", "hours": 24},
        "customer": {
            "name": random.pick(&["Ann Li", "Bartholomew Okafor", "Chloé Müller"]),
            "language": random.pick(&["English", "German", "French"]),
            "plan": random.pick(&["free", "team", "business"]),
            "country": random.pick(&["DE", "FR", "US"]),
            "seats": 1 + random.below(200), "months": random.below(60), "tickets": random.below(4),
        },
        "ticket": {
            "id": 100_000 + id, "priority": 1 + random.below(4), "channel": random.pick(&["mail", "chat"]),
            "subject": random.words(6), "text": random.words(100),
        },
    })
}

struct Prompts {
    flow: Flow,
    tickets: Vec<Object>,
    sizes: Vec<Value>,
    last: Value,
}

fn prepare(input: Value) -> Result<Box<dyn Prepared>> {
    let flow = Flow::compile("prompts.flow.yaml", include_str!("../../flows/prompts.flow.yaml"))?;
    let tickets = each_input::dictionaries(&input)?;
    Ok(Box::new(Prompts { flow, sizes: vec![Value::NULL; tickets.len()], tickets, last: Value::NULL }))
}

impl Prepared for Prompts {
    /// The model answers with the number of bytes that it was sent.
    fn pass(&mut self) -> Result<()> {
        for (ticket, result) in self.tickets.iter().zip(&mut self.sizes) {
            let (mut run, request) = self.flow.run_to_request(ticket.clone())?;
            self.last = request.payload().get("messages").context("the request has no messages")?.clone();
            let size = |message: &Value| Some(message.get("content")?.as_str()?.len() as i64);
            let size: Option<i64> = self.last.as_array().and_then(|messages| messages.iter().map(size).sum());
            run.answer(request.id(), Answer::result(size.context("a message has no text")?.into()))?;
            *result = flow::finish(&mut run)?.result().map_err(Clone::clone)?.clone();
        }
        Ok(())
    }

    fn output(&self) -> Result<Json> {
        Ok(json!({"sizes": self.sizes, "last": self.last}))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_model_is_sent_the_ticket_and_the_articles() {
        let ticket = ticket(7, &mut Random::new());
        let output = WORKLOAD.output_for(&json!([ticket]));
        let [system, user] = [0, 1].map(|index| output["last"][index]["content"].as_str().unwrap());
        assert!(system.ends_with(ticket["articles"]["third"]["text"].as_str().unwrap()));
        assert!(user.starts_with("Ticket 100007, priority "));
        assert_eq!(output["sizes"], json!([system.len() + user.len()]));
        assert!((4000..7000).contains(&system.len()), "{} bytes", system.len());
    }
}
