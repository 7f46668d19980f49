"""This machine's own files. It imports little, because `rtp predict` waits for it."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

from .base import Entry


class LocalFileSystem:
    def kind(self, path: str) -> Literal["file", "folder"] | None:
        if Path(path).is_dir():
            return "folder"
        return "file" if Path(path).exists() else None

    def names(self, folder: str) -> list[str]:
        return [entry.name for entry in Path(folder).iterdir()]

    def walk(self, path: str) -> Iterator[Entry]:
        visited = set()  # links may lead back to a folder above
        pending = [path]
        while pending:
            path = pending.pop()
            try:
                status = os.stat(path)  # noqa: PTH116 - a Path for each file doubles the time of a walk
                if stat.S_ISREG(status.st_mode):
                    yield Entry(path, status.st_size, status.st_mtime_ns)
                elif not stat.S_ISDIR(status.st_mode):
                    yield Entry(path, problem="not a regular file; save its content to one first")
                elif (status.st_dev, status.st_ino) not in visited:
                    visited.add((status.st_dev, status.st_ino))
                    names = sorted(os.listdir(path), reverse=True)  # noqa: PTH208
                    pending += (f"{path.rstrip('/')}/{name}" for name in names if name != ".git")
            except OSError as error:
                yield Entry(path, problem=error.strerror)

    def open(self, path: str) -> IO[bytes]:
        return Path(path).open("rb")

    @contextmanager
    def create(self, path: str) -> Iterator[IO[bytes]]:
        with Path(path).open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())

    def replace(self, path: str, content: bytes) -> None:
        target = Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
        try:
            with self.create(str(draft)) as file:
                file.write(content)
            self.move(str(draft), str(target))
        finally:
            draft.unlink(missing_ok=True)

    def move(self, path: str, to: str) -> None:
        Path(path).replace(to)
        if os.name == "posix":  # a rename outlives a power cut only once its folder is synced
            folder = os.open(Path(to).parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def make_folder(self, path: str) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)

    def delete(self, path: str) -> None:
        Path(path).unlink(missing_ok=True)

    @contextmanager
    def lock(self, path: str, waiting: Callable[[], None]) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(path)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            waiting()
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
