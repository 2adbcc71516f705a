"""Text-prompted detectors. Each encodes an image once for all prompts.

`prompts` says how many instances of each to find, and the answer has a list for each, best first.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import transformers
from numpy.typing import NDArray
from PIL import Image

from benchgate.model.errors import InputError, suggest
from benchgate.perception.backends.networks.loading import (
    auto_model,
    pretrained,
    resize,
    with_vocabulary,
)
from benchgate.perception.data import Detection
from benchgate.perception.metrics.boxes import iou

Found = list[list[Detection | None]]

_SAME_OBJECT_IOU = 0.3


class OwlVit:
    """OWL-ViT's best boxes. Its scores are too low and uneven for any default threshold."""

    def __init__(self, device: Any, folder: str) -> None:
        self.processor = with_vocabulary(
            transformers.OwlViTProcessor.from_pretrained(folder), folder
        )
        self.model = pretrained(transformers.OwlViTForObjectDetection, folder, device)

    def __call__(self, image: NDArray[np.uint8], prompts: Mapping[str, int]) -> Found:
        inputs = self.processor(
            images=Image.fromarray(image),
            text=[list(prompts)],
            truncation=True,
            max_length=self.model.config.text_config.max_position_embeddings,
            return_tensors="pt",
        )
        outputs = self.model(**inputs.to(self.model.device))
        centres, sizes = np.split(outputs.pred_boxes[0].cpu().numpy(), 2, axis=1)
        boxes = np.hstack([centres - sizes / 2, centres + sizes / 2]) * (image.shape[1::-1] * 2)
        found: Found = []
        for logits, count in zip(outputs.logits[0].T.cpu(), prompts.values(), strict=True):
            order = logits.argsort(descending=True, stable=True).numpy()
            found.append([])
            while len(order) and len(found[-1]) < count:
                best, order = order[0], order[1:]
                found[-1].append(Detection.of_box(boxes[best], logits[best].sigmoid().item()))
                order = order[iou(boxes[[best]], boxes[order])[0] < _SAME_OBJECT_IOU]
        return found


class OwlVitSam:
    """OWL-ViT's box, refined to a mask by SAM."""

    def __init__(self, device: Any, owlvit_folder: str, sam_folder: str) -> None:
        self.owlvit = OwlVit(device, owlvit_folder)
        self.processor = transformers.SamProcessor.from_pretrained(sam_folder)
        self.model = pretrained(transformers.SamModel, sam_folder, device)

    def __call__(self, image: NDArray[np.uint8], prompts: Mapping[str, int]) -> Found:
        found = self.owlvit(image, prompts)
        boxes = [[list(one.box or ()) for instances in found for one in instances if one]]
        inputs = self.processor(Image.fromarray(image), input_boxes=boxes, return_tensors="pt")
        outputs = self.model(
            pixel_values=inputs["pixel_values"].to(self.model.device),
            input_boxes=inputs["input_boxes"].float().to(self.model.device),
            multimask_output=False,
        )
        (masks,) = self.processor.post_process_masks(
            outputs.pred_masks.cpu(), inputs["original_sizes"], inputs["reshaped_input_sizes"]
        )
        outlines = (mask[0].numpy() for mask in masks)
        return [[Detection.of_mask(next(outlines), one.score) for one in f if one] for f in found]


class Sam3:
    def __init__(self, device: Any, folder: str) -> None:
        self.processor = with_vocabulary(transformers.Sam3Processor.from_pretrained(folder), folder)
        self.model = pretrained(transformers.Sam3Model, folder, device)

    def __call__(self, image: NDArray[np.uint8], prompts: Mapping[str, int]) -> Found:
        inputs = self.processor(images=Image.fromarray(image), return_tensors="pt")
        features = self.model.get_vision_features(inputs["pixel_values"].to(self.model.device))
        return [self._best(features, *asked, image.shape[:2]) for asked in prompts.items()]

    def _best(
        self, features: Any, prompt: str, count: int, shape: tuple[int, ...]
    ) -> list[Detection | None]:
        """A prompt's best masks, as the processor gives them but without resizing all 200."""
        text = self.processor(text=prompt, return_tensors="pt").to(self.model.device)
        outputs = self.model(vision_embeds=features, **text)
        scores = outputs.pred_logits[0].sigmoid() * outputs.presence_logits[0].sigmoid()
        best = scores.argsort(descending=True, stable=True)[:count]
        masks = (resize(outputs.pred_masks[0, best].sigmoid(), shape) > 0.5).cpu().numpy()
        return list(map(Detection.of_mask, masks, scores[best].tolist()))


class Transformers:
    """Any of transformers' detectors, with all the boxes that its own post-processing keeps.

    One with fixed classes answers the prompts that name them. A zero-shot one runs for each prompt.
    """

    def __init__(self, device: Any, folder: str) -> None:
        fixed = transformers.AutoModelForObjectDetection
        prompted = transformers.AutoModelForZeroShotObjectDetection
        self.model = auto_model(folder, device, "an object detector", fixed, prompted)
        self.processor = transformers.AutoProcessor.from_pretrained(folder)
        self.folder, self.zero_shot = folder, hasattr(self.processor, "tokenizer")
        if self.zero_shot:
            with_vocabulary(self.processor, folder)

    def __call__(self, image: NDArray[np.uint8], prompts: Mapping[str, int]) -> Found:
        if self.zero_shot:
            return [[one for one, _ in self._run(image, text=[[words]])] for words in prompts]
        names = {number: _letters(name) for number, name in self.model.config.id2label.items()}
        if unknown := [words for words in prompts if _letters(words) not in names.values()]:
            nearest = suggest(unknown[0], self.model.config.id2label.values())
            advice = "Give its own name in `prompts`, or choose classes with `objects`"
            raise InputError(f"{self.folder} has no class {unknown[0]!r}. {advice}: {nearest}")
        found = self._run(image)
        return [[one for one, n in found if names[n] == _letters(words)] for words in prompts]

    def _run(self, image: NDArray[np.uint8], **text: Any) -> list[tuple[Detection, int]]:
        inputs = self.processor(images=Image.fromarray(image), **text, return_tensors="pt")
        outputs = self.model(**inputs.to(self.model.device))
        name = "post_process_grounded_object_detection" if text else "post_process_object_detection"
        (kept,) = getattr(self.processor, name)(
            outputs, threshold=0, target_sizes=[image.shape[:2]]
        )
        found = list(map(Detection.of_box, kept["boxes"].tolist(), kept["scores"].tolist()))
        return list(zip(found, [0] * len(found) if text else kept["labels"].tolist(), strict=True))


def _letters(name: str) -> str:
    """A class's name as it is compared, since models write `dining table` and `diningtable`."""
    return re.sub(r"[\W_]", "", name.casefold())
