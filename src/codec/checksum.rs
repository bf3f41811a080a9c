//! The checksum at the end of a file.

use super::Error;

const LABEL: &str = "crc32 ";
const DIGITS: usize = 8;

/// Ends the bytes of a file with a line of text that holds their checksum. See [`verify_checksum`].
///
/// A [`Saver`](crate::save::Saver) does this for you.
#[must_use]
pub fn add_checksum(mut file: Vec<u8>) -> Vec<u8> {
    file.extend(format!("\n{LABEL}{:08x}\n", crc32fast::hash(&file)).bytes());
    file
}

/// Gives the bytes that were passed to [`add_checksum`].
///
/// A text file may have been through an editor or git. It may have other line endings, a byte order mark, and more or less
/// white space at its end.
///
/// # Errors
///
/// If the file has been cut short or changed, or has no checksum.
pub fn verify_checksum(file: &[u8]) -> Result<&[u8], Error> {
    let why = "the file is damaged, cut short, or not a saved game: its checksum does not match";
    checked_contents(file).ok_or_else(|| Error::new(why))
}

fn checked_contents(file: &[u8]) -> Option<&[u8]> {
    let (rest, digits) = file.trim_ascii_end().split_last_chunk::<DIGITS>()?;
    let contents = rest.strip_suffix(LABEL.as_bytes())?.strip_suffix(b"\n")?;
    let matches = |bytes: &[u8]| format!("{:08x}", crc32fast::hash(bytes)).as_bytes() == digits;
    if matches(contents) {
        return Some(contents);
    }
    let text = str::from_utf8(contents).ok()?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let text = text.strip_suffix('\r').unwrap_or(text);
    let with_lf = text.replace("\r\n", "\n");
    let is_intact =
        matches(with_lf.as_bytes()) || matches(with_lf.replace('\n', "\r\n").as_bytes());
    is_intact.then_some(text.as_bytes())
}
