"""Ray-traced rooms of boxes under lamps and a window, for the shadows and fall-off that a drawn mask lacks.

A room is the cube from -1 to 1, with its second axis pointing down. Points are (B, 3, pixels).
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from modeling_wblut.color import linear_to_srgb, srgb_to_linear

_BOXES = 9
_SURFACES = 6 + _BOXES
_GRAY_SHARE = 0.55


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(low, high)


def _camera(count: int, size: int) -> tuple[Tensor, Tensor]:
    """An eye near one wall, and its rays."""
    eye = uniform(-1, 1, count, 3, 1) * torch.tensor([[0.7], [0.4], [0.1]]) + torch.tensor([[0], [0.1], [-0.85]])
    sideways, down = uniform(-1, 1, count, 1, 1) - eye[:, :1], uniform(-0.1, 0.8, count, 1, 1)
    ahead = F.normalize(torch.cat([sideways, down, torch.ones_like(down)], 1))
    right = F.normalize(torch.cat([ahead[:, 2:], 0 * ahead[:, :1], -ahead[:, :1]], 1))
    rows, columns = torch.cartesian_prod(*(torch.linspace(-1, 1, size),) * 2).T
    return eye, ahead + uniform(0.35, 0.9, count, 1, 1) * (columns * right + rows * ahead.cross(right, dim=1))


def _furniture(count: int) -> tuple[Tensor, Tensor]:
    """The low and high corners of boxes, (B, 3, boxes, 1). Most stand on the floor; some are thin and tall."""
    centres, reach = uniform(-1, 1, count, 3, _BOXES, 1), uniform(-3.5, -0.7, count, 3, _BOXES, 1).exp()
    centres[:, 2] = 0.6 * centres[:, 2] + 0.45
    centres[:, 1, 3:] = 1 - reach[:, 1, 3:]
    reach[:, 1, 3:] *= 1.7
    return centres - reach, centres + reach


def _distances(start: Tensor, rays: Tensor, boxes: tuple[Tensor, Tensor]) -> Tensor:
    """(B, boxes, pixels): how far along each ray each box begins, or a long way if the ray misses it."""
    first, second = ((corner - start[:, :, None]) * rays[:, :, None].reciprocal() for corner in boxes)
    (x, y, z), (far_x, far_y, far_z) = first.minimum(second).unbind(1), first.maximum(second).unbind(1)
    entry = x.maximum(y).maximum(z)
    return torch.where((entry < far_x.minimum(far_y).minimum(far_z)) & (entry > 0), entry, 99)


def _shine(source: Tensor, points: Tensor, normals: Tensor, boxes: tuple[Tensor, Tensor], size: int) -> Tensor:
    """(B, 1, pixels), the light from one place, with soft shadows and some bounced light."""
    count, rays = len(points), points - source
    seen = (_distances(source, rays, boxes).amin(1, keepdim=True) > 0.999).float()
    blurred = F.avg_pool2d(seen.unflatten(2, (size, size)), 5, 1, 2, count_include_pad=False).flatten(2)
    squares = rays.square().sum(1, keepdim=True)
    facing = -(normals * rays).sum(1, keepdim=True) * squares.rsqrt()
    direct = seen.lerp(blurred, uniform(0.3, 1, count, 1, 1)) * facing.clamp(min=0)
    bounced = uniform(-3.5, -0.5, count, 1, 1).exp() * (1 + 0.6 * facing)
    light = (direct + bounced) / (squares + uniform(-2.5, 1, count, 1, 1).exp())
    return light / light.mean(2, keepdim=True)


def _paint(photos: Tensor, surfaces: Tensor, points: Tensor) -> Tensor:
    """Reflectances. A surface is gray or has a colour from a photo, which also gives it a grain or covers it."""
    count, linear = len(photos), srgb_to_linear(photos)
    colours = linear.flatten(2)[..., torch.randint(photos[0, 0].numel(), (_SURFACES,))] + 0.02
    is_gray = uniform(0, 1, count, 1, _SURFACES) < _GRAY_SHARE
    colours = torch.where(is_gray, uniform(0.01, 0.8, count, 1, _SURFACES), colours.flip(0))
    grain, cover = uniform(-0.5, 1, count, 1, _SURFACES).clamp(min=0), uniform(0, 1, count, 1, _SURFACES) < 0.15
    looks = torch.cat([colours, grain, cover, uniform(1, 6, count, 1, _SURFACES)], 1)
    colours, grain, cover, scale = looks.gather(2, surfaces.expand(-1, 6, -1)).split([3, 1, 1, 1], 1)
    places = ((points[:, :2] + points[:, 2:] * torch.tensor([[1], [-0.6]])) * scale).mT[:, None]
    texture = F.grid_sample(linear, places, padding_mode="reflection", align_corners=False)[:, :, 0] + 0.02
    pattern = texture.mean(1, keepdim=True) / texture.mean((1, 2), keepdim=True)
    return (colours * (1 + grain * (pattern - 1))).lerp(texture, cover)


def draw_rooms(photos: Tensor) -> tuple[Tensor, Tensor]:
    """From (B, 3, S, S) photos: rooms under white light, and the (B, 1, S, S) share of that light from the lamps."""
    count, size = len(photos), photos.shape[-1]
    (eye, rays), boxes = _camera(count, size), _furniture(count)
    walls = torch.cat([(side - eye) / rays for side in (-1, 1)], 1)
    depths, surfaces = torch.cat([walls.where(walls > 0, 99), _distances(eye, rays, boxes)], 1).min(1, keepdim=True)
    points = eye + depths * rays
    # A point's face is the side of its box, or of the room, that it lies in.
    sides = (F.pad(corner[..., 0], (6, 0), value=side) for corner, side in zip(boxes, (-1, 1), strict=True))
    low, high = ((side.gather(2, surfaces.expand(-1, 3, -1)) - points).abs() for side in sides)
    normals = (low.minimum(high) < 1e-4) * -rays.sign()

    sources = uniform(-0.95, 0.95, 3, count, 3, 1)
    sources[:, :, 1] = 0.65 * sources[:, :, 1] - 0.3
    sources[0, :, 0] = 0.95 * sources[0, :, 0].sign()
    window, *lamps = (_shine(source, points, normals, boxes, size) for source in sources)
    warm = (lamps[0] + lamps[1] * uniform(0, 1, count, 1, 1)) * (0.2 + 1.1 * torch.randn(count, 1, 1)).exp()
    light = _paint(photos, surfaces, points) * (warm + window)
    light *= uniform(-2.2, -0.2, count, 1, 1).exp() / light.mean((1, 2), keepdim=True)
    # Blown panes on the window's wall.
    is_pane = ((points - sources[0]).abs() < uniform(0, 1, count, 3, 1)).all(1, keepdim=True) & (surfaces % 3 == 0)
    is_pane &= (surfaces < 6) & ((points[:, 1:] * uniform(2, 6, count, 1, 1)) % 1 > 0.2).all(1, keepdim=True)
    shown = linear_to_srgb((1.15 * light / (light + 0.8)).clamp(max=1)).maximum(is_pane.float())
    planes = torch.cat([shown, warm / (warm + window) * ~is_pane], 1).unflatten(2, (size, size))
    planes = planes.lerp(F.avg_pool2d(planes, 3, 1, 1, count_include_pad=False), 0.4)  # a thumbnail has soft edges
    return planes[:, :3], planes[:, 3:]
