//! Values as people read them.

use std::fmt::Write;

use serde::Serialize;
use statecast::{EntityId, Value};

use crate::cut;

const LONGEST: usize = 2000;

#[derive(Debug, Default, Serialize)]
pub(super) struct Shown {
    pub(super) text: String,
    /// The entities that the text names.
    references: Vec<String>,
}

pub(super) fn value(value: &Value) -> Shown {
    let mut shown = Shown::default();
    shown.add(value);
    Shown { text: cut(shown.text, LONGEST), ..shown }
}

/// Without the noise that an `f32` or a number of steps has as an `f64`.
pub(super) fn float(number: f64) -> String {
    match number as f32 {
        single if f64::from(single) == number => format!("{single:?}"),
        _ => format!("{:?}", format!("{number:.14e}").parse().unwrap_or(number)),
    }
}

impl Shown {
    fn add(&mut self, value: &Value) {
        match value {
            Value::Nil | Value::Entity(EntityId::NONE) => self.text += "none",
            Value::Bool(truth) => _ = write!(self.text, "{truth}"),
            Value::Int(number) => _ = write!(self.text, "{number}"),
            Value::Float(number) => self.text += &float(*number),
            Value::Text(text) => _ = write!(self.text, "“{text}”"),
            Value::Bytes(bytes) => self.each(["‹", "›"], bytes, |shown, byte| _ = write!(shown.text, "{byte:02x}")),
            Value::Entity(entity) => {
                self.text += &entity.to_string();
                self.references.push(entity.to_string());
            }
            Value::List(items) => self.each(["[", "]"], items, Shown::add),
            Value::Map(pairs) => self.each(["{", "}"], pairs, |shown, (key, item)| {
                shown.add(key);
                shown.text += ": ";
                shown.add(item);
            }),
            Value::Record(members) => self.each(["{", "}"], members, |shown, (name, member)| {
                _ = write!(shown.text, "{name}: ");
                shown.add(member);
            }),
            Value::Variant(name, data) => {
                self.text += name;
                if **data != Value::Nil {
                    self.text += " ";
                    self.add(data);
                }
            }
            other => _ = write!(self.text, "{other:?}"),
        }
    }

    fn each<T>(&mut self, [open, close]: [&str; 2], items: &[T], add: impl Fn(&mut Shown, &T)) {
        self.text += open;
        for (index, item) in items.iter().enumerate() {
            if self.text.len() > LONGEST {
                return;
            }
            self.text += if index > 0 { ", " } else { "" };
            add(self, item);
        }
        self.text += close;
    }
}
