"""One class an encoding. To add one, write the class and list it here, or pass it to `registry.register`."""

from tfdebug.codecs.audio.undecoded import Aiff, Flac, M4a, Mp3, Ogg, Rf64, Sphere
from tfdebug.codecs.audio.wav import Wav
from tfdebug.codecs.codec import Opaque
from tfdebug.codecs.headerless import Numbers, PlainText, Raw
from tfdebug.codecs.images.formats import Bmp, Gif, Heif, Jpeg, MixedImage, Png, Tiff, WebP
from tfdebug.codecs.images.jpeg_xl import JpegXl
from tfdebug.codecs.npy import Npy
from tfdebug.codecs.registry import register
from tfdebug.codecs.serialized_tensor import SerializedTensor
from tfdebug.codecs.wrappers import Base64, Zlib

JPEG = register(Jpeg)
PNG = register(Png)
GIF = register(Gif)
BMP = register(Bmp)
WEBP = register(WebP)
JXL = register(JpegXl)
TIFF = register(Tiff)
HEIF = register(Heif)
MIXED_IMAGE = register(MixedImage)
WAV = register(Wav)
UNDECODED_AUDIO = tuple(register(kind) for kind in (Flac, Mp3, Ogg, M4a, Aiff, Sphere, Rf64))
NPY = register(Npy)
SERIALIZED_TENSOR = register(SerializedTensor)
RAW = register(Raw)
NUMBERS = register(Numbers)
TEXT = register(PlainText)
OPAQUE = register(Opaque)
BASE64 = register(Base64)
ZLIB = register(Zlib)
