import morava.images.dicom  # noqa: F401  The first image should not wait for this import.
from morava.images.mammogram import Mammogram
from morava.images.reading import decode_mammogram
from morava.mammo.breast import Breast
from morava.reports.overlay import png, viewing_copy
from morava_api.v1.mammogram_pb2 import Spacing, View
from morava_api.v1.preprocessing_pb2 import PreprocessRequest, PreprocessResponse
from morava_services.cases.parts import model_of
from morava_services.runtime.files import Files


def preprocess(request: PreprocessRequest, files: Files) -> PreprocessResponse:
    case = request.case
    spacing_mm = (case.spacing.row_mm, case.spacing.column_mm) if case.HasField("spacing") else None
    image = decode_mammogram(files.get(case.image), spacing_mm)
    breast = model_of(case, files).preprocess(image)
    case.breast.CopyFrom(files.put(breast.to_bytes()))
    case.frame = breast.frame().to_bytes()
    if case.wants_view:
        case.view.CopyFrom(_view(image, breast, files))
    return PreprocessResponse(case=case)


def _view(image: Mammogram, breast: Breast, files: Files) -> View:
    rows, columns = image.pixels.shape
    step, _, start = breast.to_input[int(image.sideways)].tolist()
    nipple = (start + step * breast.pixels.shape[1]) / (rows if image.sideways else columns)
    return View(
        png=files.put(png(viewing_copy(image))),
        input_rows=rows,
        input_columns=columns,
        spacing=Spacing(row_mm=image.spacing_mm[0], column_mm=image.spacing_mm[1]) if image.known_spacing_mm else None,
        sideways=image.sideways,
        head_down=image.head_down,
        chest_wall_right=step < 0,
        reach=1 - nipple if step < 0 else nipple,
    )


HANDLERS = {"Preprocess": preprocess}
