//! Writes text so that a POSIX shell reads it back unchanged.
#![forbid(unsafe_code)]

/// `text` as one word.
pub fn quoted(text: &[u8]) -> Vec<u8> {
    if !text.is_empty() && text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-:=".contains(byte)) {
        return text.into();
    }
    let between_quotes: Vec<&[u8]> = text.split(|&byte| byte == b'\'').collect();
    [b"'", &between_quotes.join(&br"'\''"[..])[..], b"'"].concat()
}
