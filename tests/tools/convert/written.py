"""What a conversion wrote, as TensorFlow's own reader and protobuf see it."""

import tensorflow as tf


def payloads(out):
    """By split, in stored order."""
    found = {}
    for shard in sorted(out.glob("*tfrecord*")):
        records = tf.data.TFRecordDataset(str(shard)).as_numpy_iterator()
        found.setdefault(shard.name.partition("-")[0], []).extend(records)
    return found


def values(payload):
    """Each feature's list. TensorFlow's parser, which is the stricter, must agree with protobuf."""
    features = tf.train.Example.FromString(payload).features.feature
    kinds = {name: feature.WhichOneof("kind") for name, feature in features.items()}
    types = {"bytes_list": tf.string, "float_list": tf.float32, "int64_list": tf.int64}
    parsed = tf.io.parse_single_example(payload, {name: tf.io.VarLenFeature(types[kinds[name]]) for name in kinds})
    return {name: tensor.values.numpy().tolist() for name, tensor in parsed.items()}


def examples(out):
    """By the name of its image, each record's values, and its split under "split"."""
    records = ({**values(payload), "split": split} for split, own in payloads(out).items() for payload in own)
    return {record["image/filename"][0].decode(): record for record in records}
