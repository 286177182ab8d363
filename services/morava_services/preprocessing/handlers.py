import morava.images.dicom  # noqa: F401  The first image should not wait for this import.
from morava.images.reading import decode_mammogram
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
    if case.wants_view:
        rows, columns = image.pixels.shape
        case.view.CopyFrom(View(png=files.put(png(viewing_copy(image))), input_rows=rows, input_columns=columns))
        case.view.sideways, case.view.head_down = image.sideways, image.head_down
        case.view.chest_wall_right = bool(breast.to_input[:2, 0].sum() < 0)
        if image.known_spacing_mm:
            case.view.spacing.CopyFrom(Spacing(row_mm=image.spacing_mm[0], column_mm=image.spacing_mm[1]))
    return PreprocessResponse(case=case)


HANDLERS = {"Preprocess": preprocess}
