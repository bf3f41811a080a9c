//! The serde `Deserializer`. Its input may be damaged, so it trusts no length and limits its depth.

use minicbor::Decoder;
use minicbor::data::{IanaTag, Type};
use serde::de::value::{BorrowedStrDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use super::entities::MARK;
use super::{DEEPEST, ENTITY, Error, SOME, too_deep};

/// The first bytes of the commonest items. A rollback decodes a great many of these, so they are read without asking minicbor.
const FALSE: u8 = 0xf4;
const TRUE: u8 = 0xf5;
const NULL: u8 = 0xf6;
const F32: u8 = 0xfa;
const TEXT: u8 = 0x60;
const MAP: u8 = 0xa0;
const TAG: u8 = 0xd9;

/// A number or a length below this is part of its item's first byte.
const SHORT: u8 = 24;

/// Reads values from a list of bytes.
pub(crate) struct Reader<'de> {
    decoder: Decoder<'de>,
    depth: u32,
    /// Whether it has read a list or a map of several items. Such a collection may not keep their order.
    pub has_collection: bool,
    /// Whether the fields of a struct have come in another order than its type declares them.
    pub has_moved_field: bool,
}

#[cold]
fn malformed(error: minicbor::decode::Error) -> Error {
    Error::new(error)
}

impl<'de> Reader<'de> {
    #[inline(always)]
    pub fn new(bytes: &'de [u8]) -> Self {
        Self {
            decoder: Decoder::new(bytes),
            depth: 0,
            has_collection: false,
            has_moved_field: false,
        }
    }

    /// How many bytes it has read.
    #[inline(always)]
    pub fn position(&self) -> usize {
        self.decoder.position()
    }

    #[inline(always)]
    fn rest(&self) -> &'de [u8] {
        self.decoder.input().get(self.position()..).unwrap_or_default()
    }

    /// Moves past an item that has been read from `rest`, and gives its value back.
    #[inline(always)]
    fn skip<T>(&mut self, length: usize, value: T) -> T {
        self.decoder.set_position(self.position() + length);
        value
    }

    /// Reads the name of a field or a variant. One that is among `names` needs no check that it is UTF-8.
    #[inline(always)]
    fn name(&mut self, names: &'static [&'static str]) -> Result<(&'de str, Option<usize>), Error> {
        if let [first, rest @ ..] = self.rest()
            && let length @ ..SHORT = first.wrapping_sub(TEXT)
            && let Some(text) = rest.get(..length.into())
            && let Some(at) = names
                .iter()
                .position(|name| name.len() == text.len() && name.bytes().eq(text.iter().copied()))
        {
            return Ok(self.skip(1 + text.len(), (names[at], Some(at))));
        }
        let name = self.take(Decoder::str)?;
        Ok((name, names.iter().position(|other| *other == name)))
    }

    /// Calls one of the decoder's methods.
    #[inline(always)]
    fn take<T>(
        &mut self,
        read: impl FnOnce(&mut Decoder<'de>) -> Result<T, minicbor::decode::Error>,
    ) -> Result<T, Error> {
        read(&mut self.decoder).map_err(malformed)
    }

    #[inline(always)]
    fn peek(&mut self) -> Result<Type, Error> {
        self.take(|it| it.datatype())
    }

    #[inline(always)]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.depth == DEEPEST {
            return Err(too_deep());
        }
        self.depth += 1;
        let value = read(self)?;
        self.depth -= 1;
        Ok(value)
    }

    /// The length of the map that comes next, if it is a short one.
    #[inline(always)]
    fn short_map(&self) -> Option<u8> {
        Some(self.rest().first()?.wrapping_sub(MAP)).filter(|&length| length < SHORT)
    }

    /// Has `visit` read all the items of the list or the map that comes next.
    #[inline]
    fn items<T>(
        &mut self,
        fields: Option<&'static [&'static str]>,
        visit: impl FnOnce(&mut Items<'_, 'de>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (is_map, left) = match self.short_map() {
            Some(length) => self.skip(1, (true, Some(length.into()))),
            None if matches!(self.peek()?, Type::Map | Type::MapIndef) => {
                (true, self.take(Decoder::map)?)
            }
            None => (false, self.take(Decoder::array)?),
        };
        let mut items = Items { reader: self, left, is_map, fields, field: None };
        let value = visit(&mut items)?;
        match items.advance()? {
            false => Ok(value),
            true => Err(Error::new("it has more items than its type")),
        }
    }

    fn tagged<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Error> {
        let tag = self.take(|it| it.probe().tag())?;
        if tag == IanaTag::PosBignum {
            return visitor.visit_u128(self.take(Decoder::u128)?);
        } else if tag == IanaTag::NegBignum {
            return visitor.visit_i128(self.take(Decoder::i128)?);
        }
        match self.take(Decoder::tag)? {
            SOME => self.nested(|this| visitor.visit_some(this)),
            ENTITY => {
                let bits = self.take(Decoder::bytes)?.try_into().map_err(Error::new)?;
                visitor
                    .visit_map(MapDeserializer::new([(MARK, u64::from_be_bytes(bits))].into_iter()))
            }
            other => Err(Error::new(format_args!("it has the unknown tag {other}"))),
        }
    }
}

/// The items of a list, or the entries of a map.
struct Items<'r, 'de> {
    reader: &'r mut Reader<'de>,
    /// How many more there are, unless a break marks their end.
    left: Option<u64>,
    is_map: bool,
    /// For a struct, its fields after the one that was read last.
    fields: Option<&'static [&'static str]>,
    field: Option<&'de str>,
}

impl Items<'_, '_> {
    /// Counts the next item, and says whether there is one.
    #[inline(always)]
    fn advance(&mut self) -> Result<bool, Error> {
        if self.left.is_none() && self.reader.peek()? == Type::Break {
            self.reader.decoder.set_position(self.reader.position() + 1);
            self.left = Some(0);
        }
        let has_next = self.left != Some(0);
        self.left = self.left.map(|left| left.saturating_sub(1));
        Ok(has_next)
    }

    /// Each item takes at least a byte.
    fn most_left(&self) -> Option<usize> {
        let bytes = self.reader.decoder.input().len().saturating_sub(self.reader.position());
        self.left.map(|left| left.min(bytes as u64) as usize)
    }
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if !self.advance()? {
            return Ok(None);
        }
        // A struct that is read as a tuple gives its fields in order.
        if self.is_map {
            self.reader.take(Decoder::str)?;
        }
        self.reader.nested(|reader| seed.deserialize(reader)).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        self.most_left()
    }
}

impl<'de> MapAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if !self.advance()? {
            return Ok(None);
        }
        let Some(fields) = &mut self.fields else {
            return self.reader.nested(|reader| seed.deserialize(reader)).map(Some);
        };
        // serde would take a number for the position of a field.
        let (name, position) = self.reader.name(fields)?;
        match position {
            Some(at) => *fields = &fields[at + 1..],
            None => self.reader.has_moved_field = true,
        }
        self.field = Some(name);
        seed.deserialize(BorrowedStrDeserializer::new(name)).map(Some)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.reader.nested(|reader| seed.deserialize(reader)).map_err(|error| match self.field {
            Some(name) => error.within(format_args!("`{name}`")),
            None => error,
        })
    }

    fn size_hint(&self) -> Option<usize> {
        self.most_left()
    }
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Error;

    fn is_human_readable(&self) -> bool {
        false
    }

    #[inline(never)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.peek()? {
            Type::Bool => visitor.visit_bool(self.take(Decoder::bool)?),
            Type::Null => self.take(Decoder::null).and_then(|()| visitor.visit_none()),
            Type::Undefined => self.take(Decoder::undefined).and_then(|()| visitor.visit_unit()),
            Type::U8 | Type::U16 | Type::U32 | Type::U64 => {
                visitor.visit_u64(self.take(Decoder::u64)?)
            }
            Type::I8 | Type::I16 | Type::I32 | Type::I64 => {
                visitor.visit_i64(self.take(Decoder::i64)?)
            }
            Type::Int => visitor.visit_i128(self.take(Decoder::i128)?),
            Type::F32 => visitor.visit_f32(self.take(Decoder::f32)?),
            Type::F64 => visitor.visit_f64(self.take(Decoder::f64)?),
            Type::Bytes => visitor.visit_borrowed_bytes(self.take(Decoder::bytes)?),
            Type::String => visitor.visit_borrowed_str(self.take(Decoder::str)?),
            Type::Array | Type::ArrayIndef => self.items(None, |items| {
                items.reader.has_collection |= items.left.is_none_or(|left| left > 1);
                visitor.visit_seq(items)
            }),
            Type::Map | Type::MapIndef => self.items(None, |items| {
                items.reader.has_collection |= items.left.is_none_or(|left| left > 1);
                visitor.visit_map(items)
            }),
            Type::Tag => self.tagged(visitor),
            other => Err(Error::new(format_args!(
                "it has a CBOR item that segue does not write: {other}"
            ))),
        }
    }

    #[inline(always)]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match *self.rest() {
            [first @ (FALSE | TRUE), ..] => visitor.visit_bool(self.skip(1, first == TRUE)),
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.rest().first_chunk() {
            Some(&[F32, a, b, c, d]) => {
                visitor.visit_f32(self.skip(5, f32::from_be_bytes([a, b, c, d])))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match *self.rest() {
            [small @ ..SHORT, ..] => visitor.visit_u64(self.skip(1, small.into())),
            _ => self.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        u8 u16 u64 u128 f64 i8 i16 i32 i64 i128 char str string bytes byte_buf unit seq map identifier
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match *self.rest() {
            [NULL, ..] => return self.skip(1, visitor).visit_none(),
            [TAG, a, b, ..] if u64::from(u16::from_be_bytes([a, b])) == SOME.as_u64() => {
                self.skip(3, ())
            }
            _ => {}
        }
        self.nested(|this| visitor.visit_some(this))
    }

    /// A struct may have lost all its fields.
    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.peek()? {
            Type::Map | Type::Array => self.deserialize_ignored_any(visitor),
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.nested(|this| visitor.visit_newtype_struct(this))
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        match self.peek()? {
            Type::Array | Type::ArrayIndef | Type::Map => {
                self.items(None, |items| visitor.visit_seq(items))
            }
            Type::Undefined => {
                self.take(Decoder::undefined)?;
                visitor.visit_seq(SeqDeserializer::new(std::iter::empty::<()>()))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(length, visitor)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match if self.short_map().is_some() { Type::Map } else { self.peek()? } {
            Type::Map | Type::MapIndef => {
                self.items(Some(fields), |items| visitor.visit_map(items))
            }
            // A unit struct may have gained fields that have defaults.
            Type::Undefined => {
                self.take(Decoder::undefined)?;
                visitor.visit_map(MapDeserializer::new(std::iter::empty::<((), ())>()))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.rest().first().is_some_and(|first| first & 0xe0 == TEXT) {
            return visitor.visit_enum(BorrowedStrDeserializer::new(self.name(variants)?.0));
        }
        match self.decoder.map() {
            Ok(Some(1)) => visitor.visit_enum(self),
            _ => Err(Error::new("it is not a variant of an enum")),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.take(Decoder::skip).and_then(|()| visitor.visit_unit())
    }
}

impl<'de> EnumAccess<'de> for &mut Reader<'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        let name = BorrowedStrDeserializer::<Error>::new(self.take(Decoder::str)?);
        Ok((seed.deserialize(name)?, self))
    }
}

impl<'de> VariantAccess<'de> for &mut Reader<'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.take(Decoder::undefined)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        self.nested(|this| seed.deserialize(this))
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_struct("", fields, visitor)
    }
}
