//! Data as it passes through Temporal: JSON that any client can read or, when that is large, gzip.
//!
//! The SDK's own JSON converter is not used, since it sorts keys, and a flow can see their order.

use std::borrow::Cow;
use std::io::{Read, Write};

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use flowc_vm::Value;
use temporalio_common::data_converters::{
    PayloadConversionError, SerializationContext, TemporalDeserializable, TemporalSerializable,
};
use temporalio_common::protos::temporal::api::common::v1::Payload;

const JSON: &[u8] = b"json/plain";
const BINARY: &[u8] = b"binary/plain";
const NULL: &[u8] = b"binary/null";

/// Smaller JSON stays readable in Temporal's tools.
const MAX_PLAIN: usize = 8 << 10;

/// Before compression, data may be this many times its limit. That bounds the time and memory that it takes.
pub const MAX_COMPRESSION_RATIO: usize = 16;

/// The limit on unpacking, which is more than any outcome needs.
const MAX_UNPACKED: u64 = 1 << 30;

#[derive(Clone)]
pub struct Blob {
    encoding: Cow<'static, [u8]>,
    data: Vec<u8>,
}

/// Data that does not fit, with its size before compression.
#[derive(Debug)]
pub struct TooLarge {
    pub size: usize,
    limit: usize,
}

impl TooLarge {
    pub fn describe(&self, what: &str) -> String {
        let TooLarge { size, limit } = self;
        let shrinking = match size / MAX_COMPRESSION_RATIO > *limit {
            true => format!("over {MAX_COMPRESSION_RATIO} times"),
            false => "which even compressed is over".to_owned(),
        };
        format!("{what} is {size} bytes, {shrinking} the {limit} bytes that Temporal can take for it")
    }
}

impl Blob {
    /// JSON for any client to read, as `flowc run` would print it. What is too large to write becomes null.
    pub fn public(value: &Value) -> Blob {
        Blob::plain(value.to_json().map_or_else(|_| b"null".to_vec(), String::into_bytes))
    }

    pub fn plain(json: Vec<u8>) -> Blob {
        Blob { encoding: JSON.into(), data: json }
    }

    pub fn binary(data: Vec<u8>) -> Blob {
        Blob { encoding: BINARY.into(), data }
    }

    /// Data for flowc to read back exactly, where `1.0` stays a float. It also returns the size before compression.
    pub fn exact(value: &Value, limit: usize) -> Result<(Blob, usize), TooLarge> {
        // It fails only past this size.
        let json = serde_json::to_vec(value).map_err(|_| TooLarge { size: 256 << 20, limit })?;
        let size = json.len();
        Ok((if size <= MAX_PLAIN.min(limit) { Blob::plain(json) } else { Blob::packed(&json, limit)? }, size))
    }

    pub fn packed(bytes: &[u8], limit: usize) -> Result<Blob, TooLarge> {
        let packed = (bytes.len() / MAX_COMPRESSION_RATIO <= limit).then(|| gzip(bytes));
        packed.filter(|data| data.len() <= limit).map(Blob::binary).ok_or(TooLarge { size: bytes.len(), limit })
    }

    /// The bytes as Temporal holds them.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    pub fn unpacked(&self) -> Result<Cow<'_, [u8]>> {
        Ok(match &*self.encoding {
            JSON => self.data[..].into(),
            NULL => b"null".into(),
            BINARY => {
                let mut bytes = Vec::new();
                let mut reader = GzDecoder::new(&self.data[..]).take(MAX_UNPACKED);
                reader.read_to_end(&mut bytes).context("expected JSON, or gzip of it")?;
                ensure!(reader.limit() > 0, "it unpacks to over {MAX_UNPACKED} bytes");
                bytes.into()
            }
            other => bail!("expected JSON, found a payload in the encoding {}", other.escape_ascii()),
        })
    }

    pub fn value(&self) -> Result<Value> {
        parse(&self.unpacked()?)
    }
}

pub fn parse(json: &[u8]) -> Result<Value> {
    Ok(Value::from_wrapped_json(str::from_utf8(json)?)?)
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(2));
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("a vector takes any write")
}

impl TemporalSerializable for Blob {
    fn to_payload(&self, _: &SerializationContext<'_>) -> Result<Payload, PayloadConversionError> {
        let metadata = [("encoding".to_owned(), self.encoding.to_vec())].into();
        Ok(Payload { metadata, data: self.data.clone(), ..Payload::default() })
    }
}

/// It takes any payload, so that a wrong one is refused by its reader, and does not fail the workflow's task for ever.
impl TemporalDeserializable for Blob {
    fn from_payload(_: &SerializationContext<'_>, mut payload: Payload) -> Result<Self, PayloadConversionError> {
        Ok(Blob { encoding: payload.metadata.remove("encoding").unwrap_or_default().into(), data: payload.data })
    }

    fn from_payloads(
        context: &SerializationContext<'_>,
        mut all: Vec<Payload>,
    ) -> Result<Self, PayloadConversionError> {
        match all.pop() {
            None => Ok(Blob { encoding: NULL.into(), data: Vec::new() }),
            Some(only) if all.is_empty() => Blob::from_payload(context, only),
            Some(_) => Ok(Blob { encoding: b"of several arguments".into(), data: Vec::new() }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_comes_back_exactly_at_any_size() {
        for length in [0, MAX_PLAIN, 1 << 20] {
            let json = format!(r#"{{"z":1.0,"a":[9007199254740993,"{}"]}}"#, "é".repeat(length));
            let (blob, size) = Blob::exact(&Value::from_json(&json).unwrap(), 1 << 20).unwrap();
            assert_eq!((size, blob.data.len() <= MAX_PLAIN * 4), (json.len(), true));
            assert_eq!(serde_json::to_string(&blob.value().unwrap()).unwrap(), json);
        }
    }

    #[test]
    fn data_must_fit_both_before_and_after_compression() {
        assert!(Blob::packed(&[0; 1600], 100).is_ok());
        assert!(
            Blob::packed(&[0; 1700], 100).err().unwrap().describe("it").contains("1700 bytes, over 16 times the 100")
        );
        assert!(Blob::packed(&Vec::from_iter(0..=255), 100).err().unwrap().describe("it").contains("even compressed"));
    }
}
