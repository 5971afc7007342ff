// The voxels of the 3D view: a glass head, the current axial slice, and the lesion lit from above.

const GLASS_ALPHA = 4;
const SLICE_ALPHA = 110;
const HALO_ALPHA = 22;
const AIR = 25;

/** `structures` are drawn solid, but for the FLAIR lesion, which is a haze that the rest shows through. */
export function solidVoxels({ grid, shape, scan, labels, structures, sliceIndex }) {
  const steps = shape.map((size, axis) => grid.shape[axis] / size);
  const [xs, ys, zs] = shape.map((size, axis) =>
    Array.from({ length: size }, (_, index) => Math.floor((index + 0.5) * steps[axis]) * grid.strides[axis]),
  );
  const looks = [];
  for (const { value, color, name } of structures) {
    const rgb = [1, 3, 5].map((start) => parseInt(color.slice(start, start + 2), 16));
    looks[value] = { rgb, haze: name === "flair" };
  }
  const isSolid = (offset) => looks[labels[offset]]?.haze === false;
  const lightSteps = [1, 2, 3, 4].map((step) => step * (grid.strides[2] + grid.strides[1]));
  const sliceZ = Math.floor(sliceIndex / steps[2]);
  const voxels = new Uint8ClampedArray(shape[0] * shape[1] * shape[2] * 4);
  let at = 0;
  zs.forEach((zOffset, z) => {
    for (const yOffset of ys) {
      for (const xOffset of xs) {
        const offset = xOffset + yOffset + zOffset;
        const look = looks[labels[offset]];
        if (look) {
          const light = 1.05 - 0.14 * lightSteps.filter((step) => isSolid(offset + step)).length;
          voxels.set([...look.rgb.map((part) => part * light), look.haze ? HALO_ALPHA : 255], at);
        } else {
          voxels[at] = voxels[at + 1] = voxels[at + 2] = scan[offset] * (z === sliceZ ? 1.6 : 2.6);
          voxels[at + 3] = scan[offset] < AIR ? 0 : z === sliceZ ? SLICE_ALPHA : GLASS_ALPHA;
        }
        at += 4;
      }
    }
  });
  return voxels;
}
