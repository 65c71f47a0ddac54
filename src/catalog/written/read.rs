//! Reads typed values from the tree. Unlike serde, it goes on after an error, so one run finds them all.

use schemars::{JsonSchema, Schema, json_schema};

use crate::catalog::{
    diagnostics::closest,
    report::{Place, Report},
    syntax::{Entry, Kind, Node, Spanned, distinct},
};

pub trait Read: Sized {
    /// A variable gives only text, so it is wrong here even while its value is not known.
    const IS_MAP: bool = false;

    /// Nothing means that the cause is in the report.
    fn read(node: &Node, report: &mut Report) -> Option<Self>;
}

/// One key of a section. A key with a faulty or unknown value has a place but no value.
pub struct Field<T> {
    pub at: Option<Place>,
    pub value: Option<T>,
}

impl<T> Default for Field<T> {
    fn default() -> Self {
        Self { at: None, value: None }
    }
}

impl<T> Field<T> {
    pub fn get(&self) -> Option<&T> {
        self.value.as_ref()
    }

    pub fn given(&self) -> Option<(Place, &T)> {
        self.at.zip(self.get())
    }

    /// Its place, if it has a sound value.
    pub fn given_at(&self) -> Option<Place> {
        self.given().map(|(at, _)| at)
    }

    pub fn is_stated(&self) -> bool {
        self.at.is_some()
    }
}

impl Field<bool> {
    pub fn is_true(&self) -> bool {
        self.value == Some(true)
    }
}

/// A list, or one item that stands for a list of one. Unless `MAY_BE_EMPTY`, it has an item.
pub struct List<T, const MAY_BE_EMPTY: bool = false>(pub Vec<Spanned<T>>);

impl<T, const MAY_BE_EMPTY: bool> Field<List<T, MAY_BE_EMPTY>> {
    pub fn items(&self) -> &[Spanned<T>] {
        self.get().map_or(&[], |list| &list.0)
    }

    pub fn values(&self) -> Vec<T>
    where
        T: Clone,
    {
        self.items().iter().map(|item| item.value.clone()).collect()
    }
}

/// A map whose keys the user chooses.
pub struct Named<T> {
    pub entries: Vec<(Spanned<String>, T)>,
    /// The keys whose values are faulty or unknown.
    pub unread: Vec<Spanned<String>>,
}

impl<T> Named<T> {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.unread.is_empty()
    }
}

impl<T> Field<Named<T>> {
    pub fn entries(&self) -> &[(Spanned<String>, T)] {
        self.get().map_or(&[], |named| &named.entries)
    }
}

/// Reads a value, unless it is missing or waits for a variable. `at` is its key.
pub fn value<T: Read>(at: Place, node: &Node, report: &mut Report) -> Option<T> {
    match node.kind {
        Kind::Unknown if !T::IS_MAP => None,
        Kind::Null => {
            report.error(at, "The value is missing.", "Give it one, or remove the line.");
            None
        }
        _ => T::read(node, report),
    }
}

fn entries<'a>(node: &'a Node, report: &mut Report) -> Option<Vec<&'a Entry>> {
    let Kind::Map(entries) = &node.kind else {
        report.error(node.at, "This must be a map.", "Write `name: value` pairs, each on a line of its own.");
        return None;
    };
    Some(distinct(entries, report))
}

impl<T: Read, const MAY_BE_EMPTY: bool> Read for List<T, MAY_BE_EMPTY> {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let items = if let Kind::List(items) = &node.kind { items } else { std::slice::from_ref(node) };
        if items.is_empty() && !MAY_BE_EMPTY {
            report.error(node.at, "The list is empty.", "Name at least one item, or remove it.");
        }
        let read = |item: &Node| Some(Spanned { at: item.at, value: value(item.at, item, report)? });
        Some(Self(items.iter().filter_map(read).collect()))
    }
}

impl<T: Read> Read for Named<T> {
    const IS_MAP: bool = true;

    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut named = Self { entries: Vec::new(), unread: Vec::new() };
        for (name, node) in entries(node, report)? {
            match report.within(name, |report| value(name.at, node, report)) {
                Some(value) => named.entries.push((name.clone(), value)),
                None => named.unread.push(name.clone()),
            }
        }
        Some(named)
    }
}

/// The fields of a section, in the order of `keys`: where each is, and its node.
pub fn fields<'a>(node: &'a Node, keys: &[&str], needed: &[&str], report: &mut Report) -> Option<Vec<Slot<'a>>> {
    let mut slots = vec![Slot::default(); keys.len()];
    let index_of = |name: &str| keys.iter().position(|key| *key == name);
    for (name, value) in entries(node, report)? {
        if let Some(index) = index_of(name) {
            slots[index] = Slot { at: Some(name.at), node: Some(value) };
            continue;
        }
        if name.starts_with("x-") {
            let fix = "Put an anchor where its value is first used, as in `timeout: &slow 5m`.";
            report.error(name.at, format!("There is no key {:?}, and none is set aside for anchors.", name.value), fix);
            continue;
        }
        report.unknown(name.at, "key", name, keys.iter().copied());
        // The key that was meant is not reported as missing too.
        if let Some(meant) = closest(name, keys.iter().copied()).and_then(index_of) {
            slots[meant].at.get_or_insert(name.at);
        }
    }
    for key in needed.iter().filter(|key| index_of(key).is_some_and(|index| slots[index].at.is_none())) {
        report.error(node.at, format!("`{key}` is missing."), "Add it.");
    }
    Some(slots)
}

#[derive(Clone, Copy, Default)]
pub struct Slot<'a> {
    at: Option<Place>,
    node: Option<&'a Node>,
}

impl Slot<'_> {
    pub fn read<T: Read>(self, key: &str, report: &mut Report) -> Field<T> {
        let read = |(at, node)| report.within(key, |report| value(at, node, report));
        Field { at: self.at, value: self.at.zip(self.node).and_then(read) }
    }
}

/// Declares a map with fixed keys. The doc comments become the descriptions in the JSON Schema.
macro_rules! section {
    (
        #[doc = $about:literal]
        $name:ident $(needs $($needed:ident),+)? {
            $($(#[doc = $doc:literal])+ $field:ident $(as $key:literal)?: $type:ty,)+
        }
    ) => {
        #[doc = $about]
        #[derive(Default)]
        pub struct $name {
            $($(#[doc = $doc])+ pub $field: Field<$type>,)+
        }

        impl $name {
            pub const KEYS: &[&str] = &[$([$($key,)? stringify!($field)][0]),+];
            const NEEDED: &[&str] = &[$($(stringify!($needed)),+)?];
        }

        impl Read for $name {
            const IS_MAP: bool = true;

            fn read(node: &Node, report: &mut Report) -> Option<Self> {
                let slots = super::read::fields(node, Self::KEYS, Self::NEEDED, report)?;
                let mut slots = slots.into_iter().zip(Self::KEYS);
                Some(Self { $($field: slots.next().map(|(slot, key)| slot.read(key, report))?,)+ })
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                let fields = vec![$((generator.subschema_for::<$type>(), concat!($($doc),+)),)+];
                super::read::section_schema($about, Self::KEYS, Self::NEEDED, fields)
            }
        }
    };
}

pub(super) use section;

pub fn section_schema(about: &str, keys: &[&str], needed: &[&str], fields: Vec<(Schema, &str)>) -> Schema {
    let describe = |(key, (mut schema, doc)): (&&str, (Schema, &str))| {
        schema.insert("description".into(), doc.trim().into());
        ((*key).to_owned(), schema.to_value())
    };
    let properties: serde_json::Map<_, _> = keys.iter().zip(fields).map(describe).collect();
    let mut schema = json_schema!({
        "description": about.trim(), "type": "object", "properties": properties, "additionalProperties": false,
    });
    if !needed.is_empty() {
        schema.insert("required".into(), needed.into());
    }
    schema
}

/// Gives a type a JSON Schema that is written out wherever the type is used.
macro_rules! described {
    ($(impl[$($generics:tt)*])? for $type:ty, |$generator:pat_param| $schema:tt) => {
        impl$(<$($generics)*>)? schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}

pub(super) use described;

described!(impl[T: JsonSchema, const MAY_BE_EMPTY: bool] for List<T, MAY_BE_EMPTY>, |generator| {
    "anyOf": [
        { "type": "array", "items": generator.subschema_for::<T>(), "minItems": u8::from(!MAY_BE_EMPTY) },
        generator.subschema_for::<T>(),
    ]
});

described!(impl[T: JsonSchema] for Named<T>, |generator| {
    "type": "object", "additionalProperties": generator.subschema_for::<T>()
});
