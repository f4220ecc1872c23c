//! YAML 1.2 and JSON text as a tree with places.

mod scalar;

pub(crate) use self::scalar::Scalar;
