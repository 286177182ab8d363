import shutil
import stat
import threading

from rigs.peers import Archive, push
from rigs.phantoms import study
from rigs.processes import Platform, json_lines, morava, wait_for


def test_a_lost_data_folder_comes_back_from_its_backup(tmp_path):
    archive, data, backup = Archive(lambda dataset: 0xA700), tmp_path / "data", tmp_path / "backup"
    options = ("--model", "thesis", "--send-to", archive.address, "--workers", "1", "--quiet-seconds", "1")

    def studies(platform):
        return json_lines("studies", "list", "--server", platform.gateway)

    def runs(platform):
        return json_lines("runs", "list", "--server", platform.endpoints["services"]["optimizer"]["grpc"])

    with Platform(data, *options) as platform:
        push(platform.endpoints["dicom"], *study(0, patient="First"))
        wait_for(lambda: archive.offers)
        server = platform.endpoints["services"]["optimizer"]["grpc"]
        morava("optimize", "sphere", "--evaluations", 200, "--server", server)
        first, finished = studies(platform)[0], runs(platform)

        sending = threading.Thread(target=push, args=(platform.endpoints["dicom"], *study(1), *study(2)))
        sending.start()
        morava("backup", backup, "--data", data)
        sending.join()
        assert json_lines("backup", backup, "--data", data)[0]["studies"] == 3
        assert "something other than a backup" in morava("backup", data, "--data", backup, expect=1).stderr
    assert stat.S_IMODE(backup.stat().st_mode) == 0o700 and not archive.stored
    shutil.copytree(data / "broker", backup / "broker")

    shutil.rmtree(data)
    shutil.copytree(backup, data)
    archive.answer, offered = lambda dataset: 0, archive.offers[0]
    archive.offers.clear()
    with Platform(data, *options) as platform:
        wait_for(lambda: len(archive.reports()) == 3 and len(archive.stored) == 15)
        assert next(found for found in studies(platform) if found["id"] == first["id"])["images"] == first["images"]
        assert offered in archive.offers
        assert runs(platform) == finished
    archive.stop()
