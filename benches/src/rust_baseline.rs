//! The workloads written by hand in Rust, on `serde_json::Value`.
//!
//! These show what a program that does not use flowc would cost. They also check flowc's outputs in the unit tests,
//! where no peer is installed.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use crate::workloads::Prepared;

/// A workload as its state and two functions of it.
struct Work<State> {
    state: State,
    pass: fn(&mut State) -> Result<()>,
    output: fn(&State) -> Result<Json>,
}

impl<State> Prepared for Work<State> {
    fn pass(&mut self) -> Result<()> {
        (self.pass)(&mut self.state)
    }

    fn output(&self) -> Result<Json> {
        (self.output)(&self.state)
    }
}

/// Unlike `json!`, it moves its values.
fn object<const N: usize>(entries: [(&str, Json); N]) -> Json {
    Json::Object(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}

fn apply_rules(dictionary: &mut Json) -> Option<()> {
    let dictionary = dictionary.as_object_mut()?;
    let user = dictionary.get("user")?;
    let (score, country) = (dictionary.get("score")?.as_i64()?, dictionary.get("country")?.as_str()?);
    let (tier, age) = (user["tier"].as_str()?, user["age"].as_i64()?);
    let name = || user["name"].as_str().unwrap_or_default();
    let additions = [
        ("discount", (score > 25 && tier == "gold").then(|| 20.into())),
        ("review", (age < 18).then(|| true.into())),
        ("region", (country == "DE" || country == "FR").then(|| "europe".into())),
        ("greeting", (score >= 50).then(|| format!("Well done {}, you have {score} points", name()).into())),
        ("offer", (tier != "free" && age >= 30).then(|| format!("A {tier} offer for {country}").into())),
    ];
    dictionary.extend(additions.into_iter().filter_map(|(key, value)| value.map(|value| (key.to_owned(), value))));
    Some(())
}

pub fn route(input: Json) -> Result<Box<dyn Prepared>> {
    let rows = Vec::<[Json; 5]>::deserialize(input)?;
    Ok(Box::new(Work {
        state: (vec![Json::Null; rows.len()], rows),
        pass: |(results, rows)| {
            for (row, result) in rows.iter().zip(results) {
                let [name, tier, age, score, country] = row.clone();
                let user = object([("name", name), ("tier", tier), ("age", age)]);
                *result = object([("user", user), ("score", score), ("country", country)]);
                apply_rules(result).context("a customer lacks a key")?;
            }
            Ok(())
        },
        output: |(results, _)| Ok(results.clone().into()),
    }))
}

pub fn route_text(text: &str) -> Result<String> {
    let mut dictionary = serde_json::from_str(text)?;
    apply_rules(&mut dictionary).context("a customer lacks a key")?;
    Ok(serde_json::to_string(&dictionary)?)
}

pub fn route_json(input: Json) -> Result<Box<dyn Prepared>> {
    let lines = Vec::<String>::deserialize(input)?;
    Ok(Box::new(Work {
        state: (vec![String::new(); lines.len()], lines),
        pass: |(results, lines)| {
            for (line, result) in lines.iter().zip(results) {
                *result = route_text(line)?;
            }
            Ok(())
        },
        output: |(results, _)| results.iter().map(|text| Ok(serde_json::from_str::<Json>(text)?)).collect(),
    }))
}

/// The current order is borrowed, and copied only at the end.
fn note_orders(orders: &[Json]) -> Json {
    let (mut current, mut note) = (None, Json::Bool(false));
    for order in orders {
        current = Some(order);
        let amount = order["amount"].as_i64().unwrap_or_default();
        if amount > 600 && order["customer"]["tier"] == "gold" {
            note = format!("Order {} is worth {amount}", order["id"]).into();
        }
    }
    json!({"current": current, "note": note})
}

pub fn orders(input: Json) -> Result<Box<dyn Prepared>> {
    Ok(Box::new(Work {
        state: (serde_json::from_value::<Vec<Json>>(input)?, Json::Null),
        pass: |(orders, result)| {
            *result = note_orders(orders);
            Ok(())
        },
        output: |(orders, result)| {
            let alone: Json = orders.chunks(1).take(1000).map(|order| note_orders(order)["note"].take()).collect();
            Ok(json!({"current": result["current"], "note": result["note"], "alone": alone}))
        },
    }))
}

fn branch(parent: &Json) -> Option<Json> {
    let mut inherited = parent.clone();
    inherited["visits"] = (parent["visits"].as_i64()? + 1).into();
    inherited["status"] = "reviewed".into();
    inherited["settings"]["retries"] = (parent["settings"]["retries"].as_i64()? + 2).into();
    Some(object([("inheritDictionary", inherited)]))
}

fn read(dictionary: &Json) -> Option<i64> {
    let length = |key| Some(dictionary.get(key)?.as_str()?.len() as i64);
    let settings = &dictionary["settings"];
    let numbers = dictionary["visits"].as_i64()? + settings["retries"].as_i64()? + settings["timeout"].as_i64()?;
    Some(numbers + length("status")? + length("document7")?)
}

/// `Value` cannot share, so each branch copies the parent.
pub fn fan_out(input: Json) -> Result<Box<dyn Prepared>> {
    Ok(Box::new(Work {
        state: (input, None),
        pass: |(input, total)| {
            let branches = input["branches"].as_u64().context("the input has no count of branches")?;
            let results: Option<Vec<_>> = (0..branches).map(|_| branch(&input["parent"])).collect();
            *total = results
                .and_then(|all| all.iter().map(|result| read(&result["inheritDictionary"])).sum::<Option<i64>>());
            Ok(())
        },
        output: |(input, total)| Ok(json!({"branches": total, "parent": read(&input["parent"])})),
    }))
}

/// A waiting run is its state alone, since the prompt can be made again.
fn states(input: &Json) -> Result<Vec<Json>> {
    let (state, runs) = input["state"].as_str().zip(input["runs"].as_u64()).context("the input lacks a key")?;
    (1..=runs).map(|number| Ok(serde_json::from_str(&state.replace('#', &number.to_string()))?)).collect()
}

fn finish_first_and_last(states: &[Json]) -> Result<Json> {
    let finish = |state: Option<&Json>| {
        let mut state = state?.clone();
        let (name, subject) = (state["customer"]["name"].as_str()?, state["subject"].as_str()?);
        state["answer"] = format!("Answer {name} about {subject}.").into();
        Some(state)
    };
    Ok(json!([finish(states.first()), finish(states.last())]))
}

pub fn park(input: Json) -> Result<Box<dyn Prepared>> {
    Ok(Box::new(Work {
        state: (input, Vec::new()),
        pass: |(input, waiting)| {
            waiting.clear();
            *waiting = states(input)?;
            Ok(())
        },
        output: |(_, waiting)| finish_first_and_last(waiting),
    }))
}

pub fn snapshot(input: Json) -> Result<Box<dyn Prepared>> {
    Ok(Box::new(Work {
        state: states(&input)?,
        pass: |states| {
            for state in states {
                *state = serde_json::from_str(&serde_json::to_string(state)?)?;
            }
            Ok(())
        },
        output: |states| finish_first_and_last(states),
    }))
}

/// The baseline for the compiler only parses the project's files.
pub fn parse(input: Json) -> Result<Box<dyn Prepared>> {
    #[derive(Deserialize)]
    struct File {
        json: String,
    }
    Ok(Box::new(Work {
        state: (Vec::<File>::deserialize(input)?, Vec::<Json>::new()),
        pass: |(files, documents)| {
            documents.clear();
            for file in files {
                documents.push(serde_json::from_str(&file.json)?);
            }
            Ok(())
        },
        output: |(_, documents)| {
            let mut entries = Vec::new();
            for document in documents {
                let nodes = document["nodes"].as_object().into_iter().flat_map(Map::values);
                let entry = |node: &Json| Some(format!("{}-{}", document["flow"].as_str()?, node["label"].as_str()?));
                entries.extend(nodes.filter_map(entry));
            }
            entries.sort_unstable();
            Ok(entries.into())
        },
    }))
}
