import base64
import io
import re
import wave

import numpy as np
import pytest
import tensorflow as tf

import tfdebug
from tests.signals.clips import float_wav, voice, wav
from tests.signals.reading import found, read_all
from tests.support import cli_json, write
from tfdebug.render.html import to_document
from tfdebug.render.images.thumbnails import thumbnails
from tfdebug.render.images.waveform import BACKDROP
from tfdebug.tools.review.export import report_html

MP3_FRAME = b"\xff\xfb\x90\x00" + bytes(range(256)) + bytes(157)
ODD = {
    2: wav(voice(2), 8000),
    5: wav(voice(5, channels=2)),
    7: wav(voice(7) / 2000 + 0.1),
    9: wav(voice(9) * 8),
    11: float_wav(voice(11)),
    12: MP3_FRAME * 4,
}


def shard(folder, clips):
    return write(folder / "a.tfrecord", [{"audio": clip, "label": n % 2} for n, clip in enumerate(clips)])


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return shard(tmp_path_factory.mktemp("faulty"), [ODD.get(n) or wav(voice(n)) for n in range(20)])


def test_each_odd_clip_is_found(faulty):
    report = tfdebug.scan(faulty)
    assert found(report) == {
        "undecodable_audio": [11, 12],
        "mixed_sample_rates": [2],
        "mixed_channels": [5],
        "silent_audio": [7],
        "clipped_audio": [9],
    }
    assert "32-bit floats (1)" in report.findings[0].message and "MP3 files (1)" in report.findings[0].message
    assert "the samples of 19 WAV clips" in report.checked
    assert list(report.not_checked) == ["the samples of 1 clip in audio"]


def test_a_quick_scan_claims_only_the_headers(faulty):
    report = tfdebug.scan(faulty, quick=True)
    assert set(found(report)) == {"undecodable_audio", "mixed_sample_rates", "mixed_channels"}
    assert report.checked[1:] == ["the headers of 19 WAV clips"]
    assert "the audio samples" in report.not_checked


@pytest.mark.parametrize(("channels", "wrap"), [(1, bytes), (6, base64.b64encode)])
def test_sound_clips_read_as_decode_wav_reads_them(tmp_path, channels, wrap):
    clips = [wav(voice(n, 800 + 10 * n, channels)) for n in range(6)]
    path = shard(tmp_path, map(wrap, clips))
    report = tfdebug.scan(path)
    feature = report.dataset.feature("audio")
    assert (feature.reading.codec.name, feature.static_shape, feature.role) == ("wav", (None, channels), None)
    assert [finding.severity for finding in report.findings] == ["info"] and not report.not_checked
    for row, (element, clip) in enumerate(zip(read_all(path), clips, strict=True)):
        np.testing.assert_array_equal(element["audio"], tf.audio.decode_wav(clip).audio)
        assert report.dataset.shapes("audio")[row].tolist() == element["audio"].shape


def test_the_failing_batch_is_the_one_that_tensorflow_fails_on(faulty):
    _, answer = cli_json("batch", faulty, "--size", 4)
    batches = iter(read_all(faulty).batch(4))
    next(batches)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[800,2\]"):
        next(batches)
    assert answer["first_failure"]["batch"] == 1


def test_a_repair_leaves_clips_that_batch(faulty, tmp_path):
    codes = ["undecodable_audio", "mixed_channels", "silent_audio", "clipped_audio"]
    tfdebug.repair(faulty, tmp_path / "out", drop=codes)
    (batch,) = read_all(tmp_path / "out").batch(20)
    assert batch["audio"].shape == [15, 800, 1]


def test_a_class_of_silence_is_no_fault(tmp_path):
    clips = [wav(voice(n) / (2000 if n % 2 else 1)) for n in range(8)]
    assert [(each.code, each.severity) for each in tfdebug.scan(shard(tmp_path, clips)).findings] == [
        ("silent_audio", "info")
    ]


def test_clips_that_are_all_refused_stay_strings_and_are_not_to_be_dropped(tmp_path):
    path = shard(tmp_path, [float_wav(voice(n)) for n in range(4)])
    (finding,) = tfdebug.scan(path).findings
    assert (finding.code, finding.count, finding.repair) == ("undecodable_audio", 4, None)
    assert len(list(read_all(path))) == 4
    assert not tfdebug.reshape(path, shape=[800]).verified


@pytest.mark.parametrize(
    ("start", "encoding"),
    [(b"fLaC\0\0\0\x22", "flac"), (b"OggS\0\2", "ogg"), (b"ID3\4\0\0", "mp3"), (MP3_FRAME * 2, "mp3")],
    ids=["flac", "ogg", "tagged mp3", "bare mp3"],
)
def test_other_audio_is_named_as_not_checked(tmp_path, start, encoding):
    report = tfdebug.scan(shard(tmp_path, [start + wav(voice(n))[44:] for n in range(4)]))
    assert (report.features[0].encoding, report.features[0].dtype) == (encoding, "string")
    assert list(report.not_checked) == ["the audio in audio"] and not report.findings


def test_a_record_plays_its_own_samples(faulty):
    page = to_document(tfdebug.show(faulty, 5), "A clip")
    assert "media-src data:" in page and "0.05 s at 16,000 Hz, 2 channels of 16 bits" in page
    played = base64.b64decode(re.search(r'<audio [^>]*src="data:audio/wav;base64,([^"]+)"', page)[1])
    with wave.open(io.BytesIO(played)) as clip:
        assert (clip.getframerate(), clip.readframes(800)) == (16000, ODD[5][44:])


def test_a_waveform_is_as_tall_as_the_clip_is_loud(faulty):
    dataset = tfdebug.load(faulty)
    silent, usual, clipped, mp3 = thumbnails(dataset, dataset.read([7, 0, 9, 12]), None, ())
    heights = [(tile.pixels != BACKDROP).any(axis=(1, 2)).mean() for tile in (silent, usual, clipped)]
    assert heights == pytest.approx([0, 0.4, 1], abs=0.05)
    assert mp3.pixels is None and "MP3" in mp3.caption


def test_a_reshape_says_that_the_header_is_no_samples(tmp_path):
    path = shard(tmp_path, [wav(voice(n)) for n in range(4)])
    assert cli_json("reshape", path, "--shape", "800")[0] == 0
    for shape in ("800", "-1"):
        status, answer = cli_json("reshape", path, "--shape", shape, "--dtype", "int16")
        assert (status, answer["cause"]) == (1, "bad_audio")
    _, answer = cli_json(
        "explain", "Input to reshape is a tensor with 822 values, but the requested shape has 800", path
    )
    assert answer["causes"][0]["cause"] == "bad_audio"


def test_a_reshape_brings_clips_to_the_length_that_was_asked_for(tmp_path):
    clips = [wav(voice(n, 700 + 50 * n, 1 + n % 2)) for n in range(5)]
    module = {}
    exec(tfdebug.reshape(shard(tmp_path, clips), shape=[800]).code, module)
    for element, clip in zip(module["make_dataset"](), clips, strict=True):
        np.testing.assert_array_equal(element["audio"], tf.audio.decode_wav(clip, 1, 800).audio[:, 0])


def test_the_report_plays_the_clips_that_it_flags(faulty):
    page = report_html(tfdebug.scan(faulty))
    assert base64.b64encode(ODD[9]).decode() in page and "data:audio/mpeg;base64," in page


def test_a_chosen_length_that_the_clips_lack_is_a_mismatch(faulty):
    mismatched = found(tfdebug.scan(faulty, quick=True, read_as={"audio": "wav 700,1"}))["size_mismatch"]
    assert mismatched == [row for row in range(20) if row not in (11, 12)]
