"""The networks: the line model and the selector of the underlying cause."""

import os

# onnxruntime writes a device id and queues an upload as it is imported, so this comes before any module that uses it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# torch's threads spin while they wait, which makes training many times slower as soon as other work takes a core.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
