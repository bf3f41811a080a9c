//! Capitals and digits as pen strokes, in the manner of a vector arcade cabinet.

use super::neon::pen;
use macroquad::prelude::*;

const ADVANCE: f32 = 6.0;
const WIDTH: f32 = 4.0;
const HEIGHT: f32 = 6.0;

/// Where the text lies against its anchor.
#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Centre,
    Right,
}

/// Writes `text`, `height` tall and vertically centred on `anchor`.
pub fn write(text: &str, anchor: Vec2, align: Align, height: f32, colour: Color) {
    let pen = pen(colour, 1.0 + height / 24.0);
    let width = text.len() as f32 * ADVANCE - (ADVANCE - WIDTH);
    let left = match align {
        Align::Left => 0.0,
        Align::Centre => -width / 2.0,
        Align::Right => -width,
    };
    for (i, letter) in text.chars().enumerate() {
        let corner = vec2(left + i as f32 * ADVANCE, -HEIGHT / 2.0);
        for stroke in strokes(letter).split(' ') {
            pen.path(stroke.as_bytes().chunks(2).map(|xy| {
                let point = vec2(f32::from(xy[0] - b'0'), f32::from(xy[1] - b'0'));
                anchor + (corner + point) * height / HEIGHT
            }));
        }
    }
}

/// Each stroke is a run of `xy` digit pairs on a 4 by 6 grid.
fn strokes(letter: char) -> &'static str {
    match letter.to_ascii_uppercase() {
        'A' => "060110304146 0444",
        'B' => "0333424130000636454433",
        'C' => "401001051646",
        'D' => "00304145360600",
        'E' => "40000646 0333",
        'F' => "400006 0333",
        'G' => "4010010516464323",
        'H' => "0006 4046 0343",
        'I' => "1030 2026 1636",
        'J' => "4045361605",
        'K' => "0006 401346 0313",
        'L' => "000646",
        'M' => "0600234046",
        'N' => "06004640",
        'O' | '0' => "103041453616050110",
        'P' => "06003041423303",
        'Q' => "103041453616050110 2446",
        'R' => "06003041423303 2346",
        'S' => "40100102133344453606",
        'T' => "0040 2026",
        'U' => "000516364540",
        'V' => "002640",
        'W' => "0006234640",
        'X' => "0046 4006",
        'Y' => "002340 2326",
        'Z' => "00400646",
        '1' => "112026 1636",
        '2' => "003041423313040646",
        '3' => "003041423313 3344453606",
        '4' => "00021343 4046",
        '5' => "4000033344453606",
        '6' => "30100105163645443303",
        '7' => "004016",
        '8' => "13020110304142331304051636454433",
        '9' => "16364541301001021343",
        _ => "",
    }
}
