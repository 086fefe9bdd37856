import pytest

from evaluation.scenes import mots, walk, write
from mots import MotsError
from mots.io.seqinfo import declared


@pytest.mark.parametrize("line", [b"frameRate=14", b'FRAMERATE = "14"', b"frameRate=14 ; fps", b"a=\xe9\nframeRate=14"])
def test_other_spellings_give_the_same_rate(tmp_path, line):
    (tmp_path / "seqinfo.ini").write_bytes(b"\xef\xbb\xbf[Sequence]\r\n" + line)
    assert (declared(tmp_path, "frameRate"), declared(tmp_path, "seqLength")) == (14, None)


@pytest.mark.parametrize("text", ["[Sequence]\nframeRate=29,97", "[Sequence]\nframeRate=0", "frameRate=14", ""])
def test_what_cannot_be_read_is_not_passed_over(tmp_path, text):
    (tmp_path / "seqinfo.ini").write_text(text)
    with pytest.raises(MotsError, match="Cannot read frameRate in"):
        declared(tmp_path, "frameRate")


def test_the_declared_length_bounds_a_result(tmp_path):
    truth, result = write(walk(5), tmp_path / "gt" / "gt.txt", "mots"), write(walk(8), tmp_path / "r.txt", "mots")
    (tmp_path / "seqinfo.ini").write_text('[Sequence]\nseqLength="6"')
    assert "numbered from 1 to 6" in mots("eval", truth, result).error
