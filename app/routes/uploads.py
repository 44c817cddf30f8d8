"""`/v1/phonemes`, `/v1/align` and `/v1/keywords`: a recording in, one job's result out."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack

from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect

from app.access import check_access
from app.formats import MEDIA_TYPES
from app.jobs import Align, FindKeywords, Job, Recognize
from app.openapi import describe_upload
from app.options import AlignOptions, AnyFileOptions, KeywordOptions, PhonemeOptions
from app.orders import Order, Progress
from app.replies import AlignReply, KeywordsReply, PhonemesReply
from app.service import Service
from app.upload import receive_upload
from models.errors import TooLarge
from models.recognizer import Recognizer

router = APIRouter(prefix="/v1")

_POLL_SECONDS = 0.1  # between looks at whether the client is still there
_SHORT_SECONDS = 120


@router.post("/phonemes", **describe_upload(PhonemeOptions, PhonemesReply))
async def phonemes(request: Request) -> Response:
    """The phonemes in a recording, with their times."""
    return await _answer(request, PhonemeOptions, Recognize)


@router.post("/align", **describe_upload(AlignOptions, AlignReply))
async def align(request: Request) -> Response:
    """Where each word and phoneme of a known text lies, and how well it was said."""
    return await _answer(request, AlignOptions, Align)


@router.post("/keywords", **describe_upload(KeywordOptions, KeywordsReply))
async def keywords(request: Request) -> Response:
    """Where words, phrases or strings of phonemes are said."""
    return await _answer(request, KeywordOptions, FindKeywords)


class _Watch(ExitStack):
    """Looks in on a job now and then, on its thread: holds it to the limits, and makes it share its core."""

    abandoned = _long = False

    def __init__(self, service: Service) -> None:
        super().__init__()
        self._service = service

    def __call__(self, progress: Progress) -> None:
        service = self._service
        self.check_length(progress)
        if progress.seconds > _SHORT_SECONDS and not self._long:
            self._long = True
            service.cores.stand_aside(lambda: self.enter_context(service.long_uploads))
        elif service.cores.wanted:
            service.cores.stand_aside()
        if self.abandoned:
            raise ClientDisconnect

    def check_length(self, progress: Progress) -> None:
        limit = self._service.settings.max_seconds
        if max(progress.seconds, progress.stated_seconds or 0) > limit:
            raise TooLarge(f"The audio is over the limit of {limit:g} seconds: split it.")


async def _answer(
    request: Request, kind: type[AnyFileOptions], job: Callable[[Recognizer, AnyFileOptions], Job]
) -> Response:
    service = Service.of(request)
    check_access(request, service.settings)
    with service.admit_upload():
        async with receive_upload(request, service) as upload:
            options, watch = kind.parse(upload.options), _Watch(service)

            def work() -> Response:
                with watch:
                    result, progress = service.forks.carry_out(Order(job, options, upload.name), upload.file, watch)
                watch.check_length(progress)
                service.metrics.audio.labels(request.scope["path"]).inc(progress.seconds)
                return Response(result, media_type=MEDIA_TYPES[options.format])

            future = service.cores.run(work)
            try:
                while not (await asyncio.wait([future], timeout=_POLL_SECONDS))[0]:
                    watch.abandoned |= await request.is_disconnected()
            finally:
                watch.abandoned = True
            return future.result()
