//! Makes a picture into one that every vendor takes.

use std::io::Cursor;

use async_trait::async_trait;
use bytes::Bytes;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::webp::WebPDecoder;
use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult, Limits, Rgb, RgbImage};
use insula_core::{Blob, Error, Pictures, Result};
use tokio::sync::Mutex;

/// Anthropic's limit for a request with many pictures. Other vendors scale down to about this.
const SIDE: u32 = 2000;
/// Well within every vendor's limit for one, and a whole album fits one request.
const BYTES: usize = 1 << 20;
/// A small file can claim any size. This is some 89 million pixels in colour.
const DECODED_BYTES: u64 = 256 << 20;
/// JPEG's own limit.
const DECODED_SIDE: u32 = 65_535;
const JPEG_QUALITY: u8 = 80;
const END_OF_JPEG: [u8; 2] = [0xFF, 0xD9];

pub(crate) struct Codecs;

#[async_trait]
impl Pictures for Codecs {
    async fn fit(&self, picture: Bytes, accepts: &[String]) -> Result<Option<Blob>> {
        // For all bots together, so that only one picture is ever unpacked in memory.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());
        let (turn, accepts) = (ONE_AT_A_TIME.lock().await, accepts.to_vec());
        let fitting = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            fit(&picture, &accepts).map_err(explain)
        });
        fitting.await.unwrap_or_else(|_| Err(Error::invalid("the file is damaged")))
    }
}

fn explain(why: ImageError) -> Error {
    match why {
        ImageError::Unsupported(_) => Error::invalid("only PNG, JPEG, WebP, GIF and BMP can be read"),
        ImageError::Limits(_) => Error::limit("it has too many pixels"),
        _ => Error::invalid("the file is damaged"),
    }
}

fn fit(bytes: &[u8], accepts: &[String]) -> ImageResult<Option<Blob>> {
    let format = image::guess_format(bytes)?;
    let (mut picture, orientation) = decode(bytes, format)?;
    let is_taken = accepts.iter().any(|accepted| accepted == format.to_mime_type());
    // Vendors refuse animations and files that end early, and not all heed the camera's orientation.
    let is_plain = match format {
        ImageFormat::Png => true,
        ImageFormat::Jpeg => bytes.ends_with(&END_OF_JPEG),
        ImageFormat::WebP => !WebPDecoder::new(Cursor::new(bytes))?.has_animation(),
        _ => false,
    };
    let is_small = bytes.len() <= BYTES && longer_side(&picture) <= SIDE;
    if is_taken && is_plain && is_small && orientation == Orientation::NoTransforms {
        return Ok(None);
    }
    picture = within(picture, SIDE);
    picture.apply_orientation(orientation);
    if format != ImageFormat::Jpeg && accepts.iter().any(|accepted| accepted == "image/png") {
        let mut png = Vec::new();
        picture.write_to(Cursor::new(&mut png), ImageFormat::Png)?;
        if png.len() <= BYTES {
            return Ok(Some(Blob { mime: "image/png".into(), bytes: png.into() }));
        }
    }
    as_jpeg(on_white(picture)).map(Some)
}

fn decode(bytes: &[u8], format: ImageFormat) -> ImageResult<(DynamicImage, Orientation)> {
    let mut limits = Limits::default();
    (limits.max_image_width, limits.max_image_height) = (Some(DECODED_SIDE), Some(DECODED_SIDE));
    limits.max_alloc = Some(DECODED_BYTES);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder()?;
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

fn longer_side(picture: &DynamicImage) -> u32 {
    picture.width().max(picture.height())
}

fn within(picture: DynamicImage, side: u32) -> DynamicImage {
    match longer_side(&picture) {
        longer if longer <= side => picture,
        longer if longer < 2 * side => picture.resize(side, side, FilterType::Triangle),
        // From this far down plain averaging is as good, and needs no second copy in floats.
        _ => picture.thumbnail(side, side),
    }
}

/// JPEG has no transparency, and what lies under it is mostly black, like the writing on it.
fn on_white(picture: DynamicImage) -> DynamicImage {
    if !picture.has_alpha() {
        return picture.into_rgb8().into();
    }
    let picture = picture.into_rgba8();
    let blended = RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
        let [red, green, blue, alpha] = picture.get_pixel(x, y).0.map(u16::from);
        Rgb([red, green, blue].map(|shade| (255 - (255 - shade) * alpha / 255) as u8))
    });
    blended.into()
}

fn as_jpeg(mut picture: DynamicImage) -> ImageResult<Blob> {
    loop {
        let mut jpeg = Vec::new();
        picture.write_with_encoder(JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY))?;
        if jpeg.len() <= BYTES {
            return Ok(Blob { mime: "image/jpeg".into(), bytes: jpeg.into() });
        }
        let side = longer_side(&picture) * 3 / 4;
        picture = within(picture, side);
    }
}

#[cfg(test)]
mod tests {
    use image::{GenericImageView, ImageEncoder, Rgba, RgbaImage};

    use super::*;

    const ALL: [&str; 4] = ["image/png", "image/jpeg", "image/webp", "image/gif"];

    /// Red on its left half, and blue on its right.
    fn flag(width: u32, height: u32) -> DynamicImage {
        RgbImage::from_fn(width, height, |x, _| Rgb(if x < width / 2 { [255, 0, 0] } else { [0, 0, 255] })).into()
    }

    fn saved(picture: &DynamicImage, format: ImageFormat) -> Vec<u8> {
        let mut bytes = Vec::new();
        picture.write_to(Cursor::new(&mut bytes), format).unwrap();
        bytes
    }

    fn fitted(bytes: &[u8], accepts: &[&str]) -> Result<Option<Blob>> {
        fit(bytes, &accepts.iter().map(|mime| mime.to_string()).collect::<Vec<_>>()).map_err(explain)
    }

    fn changed(bytes: &[u8], accepts: &[&str]) -> (String, DynamicImage) {
        let Blob { mime, bytes } = fitted(bytes, accepts).unwrap().expect("it was left as it is");
        assert_eq!(image::guess_format(&bytes).unwrap().to_mime_type(), mime);
        assert!(bytes.len() <= BYTES);
        (mime, image::load_from_memory(&bytes).unwrap())
    }

    #[test]
    fn one_that_vendors_take_is_left_as_it_is() {
        for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::WebP] {
            assert_eq!(fitted(&saved(&flag(SIDE, 8), format), &ALL).unwrap(), None, "{format:?}");
        }
    }

    #[test]
    fn a_large_one_is_scaled_down_in_proportion() {
        for (format, from, to) in [
            (ImageFormat::Png, (9000, 18), (2000, 4)),
            (ImageFormat::Jpeg, (24, 3000), (16, 2000)),
            (ImageFormat::Png, (60_000, 1), (2000, 1)),
        ] {
            let (mime, picture) = changed(&saved(&flag(from.0, from.1), format), &ALL);
            assert_eq!((mime.as_str(), picture.dimensions()), (format.to_mime_type(), to));
        }
    }

    #[test]
    fn a_format_that_the_model_does_not_take_becomes_one_that_it_does() {
        for format in [ImageFormat::WebP, ImageFormat::Gif, ImageFormat::Bmp] {
            let (mime, picture) = changed(&saved(&flag(16, 8), format), &ALL[..2]);
            assert_eq!((mime.as_str(), picture.into_rgb8()), ("image/png", flag(16, 8).into_rgb8()), "{format:?}");
        }
    }

    #[test]
    fn a_photograph_is_turned_as_the_camera_was_held() {
        let quarter_turn_right = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
        let mut jpeg = Vec::new();
        let mut encoder = JpegEncoder::new(&mut jpeg);
        encoder.set_exif_metadata(quarter_turn_right.into()).unwrap();
        flag(32, 16).write_with_encoder(encoder).unwrap();

        let (_, picture) = changed(&jpeg, &ALL);
        assert_eq!(picture.dimensions(), (16, 32));
        assert!(picture.get_pixel(8, 4)[0] > 200 && picture.get_pixel(8, 28)[2] > 200);
    }

    #[test]
    fn a_heavy_one_becomes_a_jpeg_that_is_white_where_it_was_transparent() {
        let mut state = 1_u32;
        let noise = RgbaImage::from_fn(700, 600, |x, _| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let [_, red, green, blue] = (state ^ (state >> 15)).to_le_bytes();
            Rgba(if x < 32 { [0; 4] } else { [red, green, blue, 255] })
        });
        let png = saved(&noise.into(), ImageFormat::Png);
        assert!(png.len() > BYTES);

        let (mime, picture) = changed(&png, &ALL);
        assert_eq!((mime.as_str(), picture.get_pixel(4, 4).0), ("image/jpeg", [255; 4]));
    }

    #[test]
    fn one_that_cannot_be_read_says_why() {
        let png = saved(&flag(64, 64), ImageFormat::Png);
        let mut bomb = saved(&flag(8, 8), ImageFormat::Gif);
        bomb[6..10].fill(0xEE);
        for (bytes, why) in [
            (&png[..png.len() / 2], "damaged"),
            (&bomb[..], "too many pixels"),
            (&b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"[..], "only PNG"),
            (&b""[..], "only PNG"),
        ] {
            let message = fitted(bytes, &ALL).unwrap_err().message;
            assert!(message.contains(why), "{message}");
        }
    }
}
