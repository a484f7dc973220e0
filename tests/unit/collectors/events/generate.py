"""Writes the event files beside this script with TensorBoard's own writer. Needs `pip install tensorboard`."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from tensorboard.compat.proto import event_pb2, summary_pb2, tensor_pb2, types_pb2
from tensorboard.summary import Writer
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tensorboard.util.tensor_util import make_tensor_proto

Value = summary_pb2.Summary.Value


def keep(folder: str, name: str) -> None:
    (written,) = Path(folder).iterdir()
    shutil.copy(written, Path(__file__).parent / f"{name}.tfevents")


def write(name: str, steps: list[list[Value]]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        writer = EventFileWriter(folder)
        for step, values in enumerate(steps):
            summary = summary_pb2.Summary(value=values)
            writer.add_event(event_pb2.Event(wall_time=1700000000.5 + step, step=step, summary=summary))
        writer.close()
        keep(folder, name)


def main() -> None:
    # As PyTorch and TensorFlow 1 write scalars.
    write(
        "simple",
        [
            [Value(tag="loss", simple_value=loss), Value(tag="loss_scale", simple_value=8)]
            + [Value(tag="val/accuracy", simple_value=1 - loss)]
            for loss in (0.9, 0.5, 0.25, 0.125)
        ],
    )

    # As TensorFlow 2 writes them.
    with tempfile.TemporaryDirectory() as folder:
        writer = Writer(folder)
        for step, loss in ((10, 0.7), (20, float("nan")), (30, -2.5e-6)):
            writer.add_scalar("loss", loss, step)
        writer.close()
        keep(folder, "tensor")

    tensors = [
        make_tensor_proto(np.float64(0.1)),
        make_tensor_proto(np.int32(-3)),
        make_tensor_proto(np.int64(2**40)),
        make_tensor_proto(np.array([0.3], np.float32)),
        tensor_pb2.TensorProto(dtype=types_pb2.DT_FLOAT, tensor_content=np.float32(0.6).tobytes()),
        tensor_pb2.TensorProto(dtype=types_pb2.DT_HALF, half_val=[int(np.float16(1.5).view(np.uint16))]),
        make_tensor_proto(np.array([1, 2], np.float32)),
        make_tensor_proto("text"),
    ]
    image = summary_pb2.Summary.Image(height=1, width=1, encoded_image_string=b"png")
    write("types", [[Value(tag="loss", tensor=tensor)] for tensor in tensors] + [[Value(tag="loss", image=image)]])


if __name__ == "__main__":
    main()
