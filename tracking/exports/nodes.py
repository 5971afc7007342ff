"""Sending DICOM objects to a configured node, such as a planning system or a PACS."""

import io
import re
import socket
from collections.abc import Sequence

from django.conf import settings

from inference.errors import LitError

ADDRESS = re.compile(r"(?P<title>[^@\\]{1,16})@(?P<host>\S+):(?P<port>\d{1,5})")
CONNECT_SECONDS = 10
ANSWER_SECONDS = 60


def node_address(name: str) -> tuple[str, str, int]:
    """The AE title, host and port. Only the administrator's settings can name an address."""
    if name not in settings.DICOM_NODES:
        known = ", ".join(settings.DICOM_NODES) or "none is set in LIT_DICOM_NODES"
        raise LitError(f"There is no such DICOM node ({known}).")
    match = ADDRESS.fullmatch(settings.DICOM_NODES[name].strip())
    if not match:
        raise LitError(f"LIT_DICOM_NODES must give {name} as AE_TITLE@host:port.")
    return match["title"], match["host"], int(match["port"])


def send(files: Sequence[bytes], *, node: str) -> None:
    """Store each file on the node, in order. An object that a node already has keeps its UID, so this can repeat."""
    from pydicom import dcmread
    from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian
    from pynetdicom import AE
    from pynetdicom.status import code_to_category

    title, host, port = node_address(node)
    datasets = [dcmread(io.BytesIO(data)) for data in files]
    entity = AE(settings.DICOM_CALLING_AE_TITLE)
    entity.connection_timeout, entity.acse_timeout = CONNECT_SECONDS, CONNECT_SECONDS
    entity.dimse_timeout = ANSWER_SECONDS
    for sop_class in {dataset.SOPClassUID for dataset in datasets}:
        own = {dataset.file_meta.TransferSyntaxUID for dataset in datasets if dataset.SOPClassUID == sop_class}
        for syntax in own | {ExplicitVRLittleEndian, ImplicitVRLittleEndian}:
            entity.add_requested_context(sop_class, syntax)
    try:
        association = entity.associate(host, port, ae_title=title)
    except OSError as error:
        raise LitError(f"The host of {node} cannot be found.") from error
    if association.is_rejected:
        raise LitError(f"{node} refused the caller {entity.ae_title}: have that AE title allowed there.")
    if not association.is_established and not association.rejected_contexts:
        raise LitError(f"{node} does not answer at {host}:{port}.")
    try:
        if association.is_established:
            # Otherwise the last packet of every file waits for a delayed acknowledgement.
            association.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[union-attr]
        accepted = {(context.abstract_syntax, context.transfer_syntax[0]) for context in association.accepted_contexts}
        for dataset in datasets:
            if dataset.SOPClassUID not in {sop_class for sop_class, _ in accepted}:
                raise LitError(f"{node} does not take {dataset.SOPClassUID.name}, so nothing was sent.")
        for sent, dataset in enumerate(datasets):
            syntax = dataset.file_meta.TransferSyntaxUID
            if syntax.is_compressed and (dataset.SOPClassUID, syntax) not in accepted:
                dataset.decompress(generate_instance_uid=False)
            status = association.send_c_store(dataset).get("Status") if association.is_established else None
            if status is None or code_to_category(status) not in ("Success", "Warning"):
                answer = "broke off" if status is None else f"answered with status {status:04X}"
                raise LitError(f"{node} {answer} after taking {sent} of {len(datasets)} files.")
    finally:
        association.release()
