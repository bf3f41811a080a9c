//! The serde `Serializer`.

use std::convert::Infallible;

use minicbor::Encoder;
use minicbor::encode::Write;
use serde::Serialize;
use serde::ser::{self, Serializer};

use super::entities::MARK;
use super::{DEEPEST, ENTITY, Error, SOME, too_deep};

/// Appends values to a list of bytes, or to anything else that cannot fail to take them.
pub(crate) struct Writer<'a, W = Vec<u8>> {
    encoder: Encoder<&'a mut W>,
    depth: u32,
    /// How many `Some`s are directly around the value that is written next.
    somes: u32,
    /// Whether it has written an infinity or a NaN, which JSON cannot hold.
    pub has_non_finite: bool,
    /// Whether it has written a `Some` that most formats would read back as `None`.
    pub has_empty_some: bool,
}

impl<'a, W: Write<Error = Infallible>> Writer<'a, W> {
    #[inline(always)]
    pub fn new(bytes: &'a mut W) -> Self {
        Self {
            encoder: Encoder::new(bytes),
            depth: 0,
            somes: 0,
            has_non_finite: false,
            has_empty_some: false,
        }
    }

    /// Calls one of the encoder's methods.
    #[inline(always)]
    fn put<E>(
        &mut self,
        write: impl for<'e> FnOnce(&'e mut Encoder<&'a mut W>) -> Result<&'e mut Encoder<&'a mut W>, E>,
    ) -> Result<(), Error> {
        self.somes = 0;
        // Only the writer could make it fail.
        _ = write(&mut self.encoder);
        Ok(())
    }

    #[inline(always)]
    fn nested(&mut self, value: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        if self.depth == DEEPEST {
            return Err(too_deep());
        }
        self.depth += 1;
        value.serialize(&mut *self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Writes a tag for each `Some` around a `None` or a `()`.
    #[inline(always)]
    fn mark_somes(&mut self) {
        for _ in 0..self.somes {
            self.has_empty_some = true;
            _ = self.encoder.tag(SOME);
        }
    }

    /// A variant with content is a map from its name to that.
    #[inline]
    fn variant(&mut self, name: &str) -> Result<(), Error> {
        self.put(|it| it.map(1)?.str(name))
    }

    #[inline]
    fn list<'w>(&'w mut self, length: Option<usize>) -> Result<Items<'w, 'a, W>, Error> {
        self.put(|it| match length {
            Some(length) => it.array(length as u64),
            None => it.begin_array(),
        })?;
        Ok(Items { writer: self, left: length })
    }

    #[inline]
    fn map<'w>(&'w mut self, length: Option<usize>) -> Result<Items<'w, 'a, W>, Error> {
        self.put(|it| match length {
            Some(length) => it.map(length as u64),
            None => it.begin_map(),
        })?;
        Ok(Items { writer: self, left: length })
    }
}

/// The items of a list, or the entries of a map.
pub(crate) struct Items<'w, 'a, W> {
    writer: &'w mut Writer<'a, W>,
    /// How many more were announced, if their number was.
    left: Option<usize>,
}

impl<W: Write<Error = Infallible>> Items<'_, '_, W> {
    #[inline(always)]
    fn item(&mut self, value: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        self.left = self.left.map(|left| left.wrapping_sub(1));
        self.writer.nested(value)
    }

    #[inline(always)]
    fn finish(self) -> Result<(), Error> {
        match self.left {
            Some(0) => Ok(()),
            Some(_) => {
                Err(Error::new("its `Serialize` writes more or fewer items than it announces"))
            }
            None => self.writer.put(Encoder::end),
        }
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty) => $encode:ident,)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result<(), Error> {
            self.put(|it| it.$encode(value))
        }
    )*};
}

impl<'w, 'a, W: Write<Error = Infallible>> Serializer for &'w mut Writer<'a, W> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Items<'w, 'a, W>;
    type SerializeTuple = Items<'w, 'a, W>;
    type SerializeTupleStruct = Items<'w, 'a, W>;
    type SerializeTupleVariant = Items<'w, 'a, W>;
    type SerializeMap = Items<'w, 'a, W>;
    type SerializeStruct = Items<'w, 'a, W>;
    type SerializeStructVariant = Items<'w, 'a, W>;

    fn is_human_readable(&self) -> bool {
        false
    }

    scalars! {
        serialize_bool(bool) => bool,
        serialize_u8(u8) => u8,
        serialize_u16(u16) => u16,
        serialize_u32(u32) => u32,
        serialize_u64(u64) => u64,
        serialize_u128(u128) => u128,
        serialize_i8(i8) => i8,
        serialize_i16(i16) => i16,
        serialize_i32(i32) => i32,
        serialize_i64(i64) => i64,
        serialize_i128(i128) => i128,
        serialize_str(&str) => str,
        serialize_bytes(&[u8]) => bytes,
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Result<(), Error> {
        self.has_non_finite |= !value.is_finite();
        self.put(|it| it.f32(value))
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Result<(), Error> {
        self.has_non_finite |= !value.is_finite();
        self.put(|it| it.f64(value))
    }

    fn serialize_char(self, value: char) -> Result<(), Error> {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_none(self) -> Result<(), Error> {
        self.mark_somes();
        self.put(Encoder::null)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        self.somes += 1;
        self.nested(value)
    }

    #[inline]
    fn serialize_unit(self) -> Result<(), Error> {
        self.mark_somes();
        self.put(Encoder::undefined)
    }

    #[inline]
    fn serialize_unit_struct(self, _: &'static str) -> Result<(), Error> {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_unit_variant(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
    ) -> Result<(), Error> {
        self.serialize_str(name)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        if name == MARK {
            self.put(|it| it.tag(ENTITY))?;
        }
        self.nested(value)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        self.variant(name)?;
        self.nested(value)
    }

    #[inline]
    fn serialize_seq(self, length: Option<usize>) -> Result<Items<'w, 'a, W>, Error> {
        self.list(length)
    }

    #[inline]
    fn serialize_tuple(self, length: usize) -> Result<Items<'w, 'a, W>, Error> {
        self.list(Some(length))
    }

    #[inline]
    fn serialize_tuple_struct(
        self,
        _: &'static str,
        length: usize,
    ) -> Result<Items<'w, 'a, W>, Error> {
        self.list(Some(length))
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
        length: usize,
    ) -> Result<Items<'w, 'a, W>, Error> {
        self.variant(name)?;
        self.list(Some(length))
    }

    #[inline]
    fn serialize_map(self, length: Option<usize>) -> Result<Items<'w, 'a, W>, Error> {
        self.map(length)
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, length: usize) -> Result<Items<'w, 'a, W>, Error> {
        self.map(Some(length))
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
        length: usize,
    ) -> Result<Items<'w, 'a, W>, Error> {
        self.variant(name)?;
        self.map(Some(length))
    }
}

macro_rules! lists {
    ($($trait:ident::$method:ident),*) => {$(
        impl<W: Write<Error = Infallible>> ser::$trait for Items<'_, '_, W> {
            type Ok = ();
            type Error = Error;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
                self.item(value)
            }

            #[inline]
            fn end(self) -> Result<(), Error> {
                self.finish()
            }
        }
    )*};
}

lists!(
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field,
    SerializeTupleVariant::serialize_field
);

macro_rules! structs {
    ($($trait:ident),*) => {$(
        impl<W: Write<Error = Infallible>> ser::$trait for Items<'_, '_, W> {
            type Ok = ();
            type Error = Error;

            #[inline]
            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<(), Error> {
                self.writer.serialize_str(name)?;
                self.item(value)
            }

            #[inline]
            fn end(self) -> Result<(), Error> {
                self.finish()
            }
        }
    )*};
}

structs!(SerializeStruct, SerializeStructVariant);

impl<W: Write<Error = Infallible>> ser::SerializeMap for Items<'_, '_, W> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.item(key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.writer.nested(value)
    }

    fn end(self) -> Result<(), Error> {
        self.finish()
    }
}
