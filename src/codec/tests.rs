use std::collections::BTreeMap;
use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::*;

fn encoded(value: &impl Serialize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    value.serialize(&mut Writer::new(&mut bytes)).map(|()| bytes)
}

fn converted<T: DeserializeOwned>(value: impl Serialize) -> Result<T, Error> {
    let bytes = encoded(&value)?;
    let mut reader = Reader::new(&bytes);
    let value = T::deserialize(&mut reader)?;
    assert_eq!((reader.position(), length_of_value(&bytes)), (bytes.len(), Some(bytes.len())));
    Ok(value)
}

#[track_caller]
fn survives<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T) {
    assert_eq!(converted(&value), Ok(value));
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Dot,
    Circle(Option<()>),
    Line(i8, char),
    Nest { inner: Box<Shape> },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Order {
    Wait {
        done: Option<Option<()>>,
    },
    Go {
        #[serde(flatten)]
        rest: BTreeMap<String, u8>,
    },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Purse {
    gold: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    gems: Vec<u8>,
}

#[test]
fn every_kind_of_value_comes_back_exactly() {
    survives([None, Some(None), Some(Some(None)), Some(Some(Some(())))]);
    survives((u128::MAX, i128::MIN, i128::from(i64::MIN) - 1, u64::MAX, i64::MIN, 7_u128, 'é'));
    survives((f32::INFINITY, 0.1 + 0.2, Some(vec![None::<u8>])));
    survives([
        Shape::Circle(Some(())),
        Shape::Line(-3, 'x'),
        Shape::Nest { inner: Shape::Dot.into() },
    ]);
    survives([None, Some(None), Some(Some(()))].map(|done| Order::Wait { done }));
    survives(Order::Go { rest: [("x".into(), 1)].into() });
    survives(BTreeMap::from([((1, 2), Purse { gold: 1, gems: Vec::new() })]));
    let nan = f32::from_bits(0x7fa0_1234);
    assert_eq!(converted(nan).map(f32::to_bits), Ok(nan.to_bits()));
}

#[test]
fn a_changed_type_is_converted_or_refused() {
    let purse = || Purse { gold: 10, gems: vec![1] };
    assert_eq!(converted(purse()), Ok((10_i32, vec![1_u64])));
    assert_eq!(converted(10_u32), Ok(Some(10.0_f64)));
    assert!(converted::<u8>(300).is_err() && converted::<u32>(1.0).is_err());
    assert!(converted::<Shape>(0).is_err() && converted::<(u32,)>(purse()).is_err());
    assert!(converted::<Purse>(BTreeMap::from([(0, 5)])).is_err());
    assert!(converted::<u64>(EntityBits { bits: 5 }).is_err());
    assert!(converted::<EntityBits>(5).is_err());
    let error = converted::<Purse>(BTreeMap::from([("gold", "lots")])).unwrap_err();
    assert!(error.to_string().starts_with("`gold`: invalid type"), "{error}");
}

#[test]
fn what_is_too_deep_to_read_is_not_written() {
    let nest = |depth| (0..depth).fold(Shape::Dot, |inner, _| Shape::Nest { inner: inner.into() });
    survives(nest(DEEPEST));
    assert_eq!(encoded(&nest(DEEPEST + 1)), Err(too_deep()));
    let endless = [0x81; 100_000];
    assert!(serde_json::Value::deserialize(&mut Reader::new(&endless)).is_err());
}

#[test]
fn entities_are_found_at_any_depth_and_nothing_else_is() {
    let entity = |bits| EntityBits { bits };
    let lookalike = serde_bytes::ByteBuf::from(encoded(&entity(3)).unwrap());
    let values = |a, b| encoded(&(entity(a), &lookalike, [Some([entity(b)])], u128::MAX)).unwrap();
    let mut bytes = values(1, 2);
    assert_eq!(translate_entities(&mut bytes, |bits| Some(bits * 100)), Some(()));
    assert_eq!(bytes, values(100, 200));
}
