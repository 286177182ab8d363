import io

import pydicom

from rigs.peers import Orthanc, words
from rigs.phantoms import as_bytes, study
from rigs.processes import free_port, json_lines, wait_for


def test_orthanc_routes_a_study_and_files_the_results_in_it_without_a_loop(gateway, tmp_path):
    port = free_port()
    gateway.start({"to": f"ORTHANC@127.0.0.1:{port}", "formats": ["sc", "sr", "cad-sr", "gsps"]}, quiet_seconds=999)
    with Orthanc(tmp_path / "orthanc", port, gateway.addresses["dicom"]) as orthanc:
        for view in study():
            orthanc.http.post("/instances", content=as_bytes(view)).raise_for_status()
        wait_for(lambda: len(orthanc.http.get("/instances").json()) == 4 + 10)
        assert len(orthanc.http.get("/patients").json()) == 1
        (filed,) = orthanc.http.get("/studies").json()
        assert gateway.metric("morava_objects_received_total") == 4

        # A site without the rule's filter sends everything back.
        orthanc.http.post("/modalities/morava/store", content=filed).raise_for_status()
        assert gateway.metric("morava_objects_received_total", result="own_result") == 10
        assert gateway.settled()[0].version == 1
        assert len(orthanc.http.get("/instances").json()) == 14


def test_orthanc_sends_and_receives_by_stow(gateway, tmp_path):
    with Orthanc(tmp_path / "orthanc") as orthanc:
        gateway.start(f"{orthanc.url}/dicom-web/studies", quiet_seconds=999)
        assert all(check["ok"] for check in json_lines("doctor", "--site", gateway.site, "--data", gateway.data))
        for view in study():
            orthanc.http.post("/instances", content=as_bytes(view)).raise_for_status()
        server = {"Url": f"http://{gateway.addresses['dicomweb']}/dicom-web/"}
        orthanc.http.put("/dicom-web/servers/morava", json=server).raise_for_status()
        sent = {"Resources": orthanc.http.get("/studies").json()}
        orthanc.http.post("/dicom-web/servers/morava/stow", json=sent).raise_for_status()
        gateway.settled()
        files = [orthanc.http.get(f"/instances/{name}/file").content for name in orthanc.http.get("/instances").json()]
    (report,) = (found for found in map(pydicom.dcmread, map(io.BytesIO, files)) if found.Modality == "SR")
    assert len(files) == 9 and "masses marked" in words(report)
