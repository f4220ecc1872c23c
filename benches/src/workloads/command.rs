//! The `cold` and `each` workloads, which run the `route` flow through the `flowc` command.
//!
//! `cold` measures the start of a process that routes one customer. `each` measures `flowc run --each` on many lines.

use serde_json::Value as Json;

use super::{Input, Method, Scale, Size, Workload, route_json};

pub const COLD: Workload =
    Workload { name: "cold", unit: "process", sizes: &[Size::of("runs", one_customer)], method: Method::Cold };

pub const EACH: Workload =
    Workload { name: "each", unit: "line", sizes: &[Size::of("lines", lines)], method: Method::Each };

/// It has no size to grow.
fn one_customer(_scale: Scale) -> Input {
    let data = serde_json::json!({"user": {"name": "Ann Li", "tier": "gold", "age": 41}, "score": 72, "country": "FR"});
    Input { data, units: 1 }
}

/// The input is the text of a JSON Lines file.
fn lines(scale: Scale) -> Input {
    let lines: String = route_json::lines(Scale::STANDARD).map(|line| line + "\n").collect();
    let text = lines.repeat(scale.of(300));
    Input { units: text.lines().count(), data: Json::String(text) }
}
