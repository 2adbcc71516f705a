"""Text-prompted detectors. Each encodes an image once for all prompts and gives the best match."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import transformers
from numpy.typing import NDArray
from PIL import Image

from benchgate.perception.backends.networks.loading import pretrained, resize
from benchgate.perception.data import Detection


class OwlVit:
    """Its scores are too low and too uneven between prompts for any default threshold."""

    def __init__(self, device: Any, folder: str) -> None:
        self.processor = transformers.OwlViTProcessor.from_pretrained(folder)
        self.model = pretrained(transformers.OwlViTForObjectDetection, folder, device)

    def __call__(self, image: NDArray[np.uint8], prompts: Sequence[str]) -> list[Detection]:
        inputs = self.processor(
            images=Image.fromarray(image),
            text=[list(prompts)],
            truncation=True,
            max_length=self.model.config.text_config.max_position_embeddings,
            return_tensors="pt",
        )
        outputs = self.model(**inputs.to(self.model.device))
        logits, best = outputs.logits[0].max(dim=0)
        boxes = outputs.pred_boxes[0, best].cpu().numpy().reshape(-1, 2, 2) * image.shape[1::-1]
        return [
            Detection.of_box([*(centre - size / 2), *(centre + size / 2)], score)
            for (centre, size), score in zip(boxes, logits.sigmoid().tolist(), strict=True)
        ]


class OwlVitSam:
    """OWL-ViT's box, refined to a mask by SAM."""

    def __init__(self, device: Any, owlvit_folder: str, sam_folder: str) -> None:
        self.owlvit = OwlVit(device, owlvit_folder)
        self.processor = transformers.SamProcessor.from_pretrained(sam_folder)
        self.model = pretrained(transformers.SamModel, sam_folder, device)

    def __call__(self, image: NDArray[np.uint8], prompts: Sequence[str]) -> list[Detection | None]:
        found = self.owlvit(image, prompts)
        boxes = [[list(detection.box or ()) for detection in found]]
        inputs = self.processor(Image.fromarray(image), input_boxes=boxes, return_tensors="pt")
        outputs = self.model(
            pixel_values=inputs["pixel_values"].to(self.model.device),
            input_boxes=inputs["input_boxes"].float().to(self.model.device),
            multimask_output=False,
        )
        (masks,) = self.processor.post_process_masks(
            outputs.pred_masks.cpu(), inputs["original_sizes"], inputs["reshaped_input_sizes"]
        )
        return [
            Detection.of_mask(mask[0].numpy(), detection.score)
            for mask, detection in zip(masks, found, strict=True)
        ]


class Sam3:
    def __init__(self, device: Any, folder: str) -> None:
        self.processor = transformers.Sam3Processor.from_pretrained(folder)
        self.model = pretrained(transformers.Sam3Model, folder, device)

    def __call__(self, image: NDArray[np.uint8], prompts: Sequence[str]) -> list[Detection | None]:
        inputs = self.processor(images=Image.fromarray(image), return_tensors="pt")
        features = self.model.get_vision_features(inputs["pixel_values"].to(self.model.device))
        return [self._best(features, prompt, image.shape[:2]) for prompt in prompts]

    def _best(self, features: Any, prompt: str, shape: tuple[int, ...]) -> Detection | None:
        """As the processor's post-processing, but only the best of 200 masks is resized."""
        text = self.processor(text=prompt, return_tensors="pt").to(self.model.device)
        outputs = self.model(vision_embeds=features, **text)
        scores = outputs.pred_logits[0].sigmoid() * outputs.presence_logits[0].sigmoid()
        mask = resize(outputs.pred_masks[0, scores.argmax()].sigmoid(), shape) > 0.5
        return Detection.of_mask(mask.cpu().numpy(), scores.max().item())
