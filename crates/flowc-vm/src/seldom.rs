//! A field that most runs leave empty.
//!
//! The compiler drops each field by a call, and for a short run those calls add up to a tenth of the time. Here an
//! empty field costs one test in line.

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

use crate::Value;
use crate::wire::{Decoded, Decoder, Encoder, Wire};

pub(crate) trait Vacancy: Default {
    /// Whether it owns no memory.
    fn is_vacant(&self) -> bool;
}

impl<T> Vacancy for Vec<T> {
    #[inline(always)]
    fn is_vacant(&self) -> bool {
        self.capacity() == 0
    }
}

impl<T> Vacancy for VecDeque<T> {
    #[inline(always)]
    fn is_vacant(&self) -> bool {
        self.capacity() == 0
    }
}

impl Vacancy for Value {
    #[inline(always)]
    fn is_vacant(&self) -> bool {
        !self.is_counted() || self.as_object().is_some_and(|object| !object.has_storage())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Seldom<T: Vacancy>(ManuallyDrop<T>);

impl<T: Vacancy> From<T> for Seldom<T> {
    #[inline(always)]
    fn from(content: T) -> Self {
        Seldom(ManuallyDrop::new(content))
    }
}

impl<T: Vacancy> Deref for Seldom<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Vacancy> DerefMut for Seldom<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: Vacancy> Drop for Seldom<T> {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn release<T: Default>(content: &mut T) {
            drop(std::mem::take(content));
        }
        if !self.is_vacant() {
            release::<T>(self);
        }
    }
}

impl<T: Vacancy + Wire> Wire for Seldom<T> {
    fn encode(&self, encoder: &mut Encoder) {
        T::encode(self, encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        T::decode(decoder).map(Seldom::from)
    }
}
