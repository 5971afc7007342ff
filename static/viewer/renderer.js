// One NiiVue, and so one WebGL context, draws every pane in turn. Browsers allow only 8 to 16 contexts at once.
//
// NiiVue itself holds a blank stand-in the size of the grid, which sets up its cameras. Each scan is a texture of our
// own that takes the stand-in's place for one draw. NiiVue's own loading keeps four bytes a voxel, works out gradients,
// and does both again at every change of window, which takes seconds a scan on a computer without a graphics card.

const STAND_IN_MM = 2;
const UINT8 = 2;
const WINDOWED_SLICE = `#version 300 es
precision highp float;
uniform highp sampler3D volume;
uniform vec2 window;
in vec3 texPos;
out vec4 color;
void main() {
  color = vec4(vec3((texture(volume, texPos).r - window.x) / window.y + 0.5), 1.0);
}`;

export class Renderer {
  static async create(grid) {
    const nv = new niivue.Niivue({
      isResizeCanvas: false,
      interactive: false,
      isRadiologicalConvention: true,
      sagittalNoseLeft: true,
      isOrientationTextVisible: false,
      isOrientCube: true,
      crosshairWidth: 0,
      show3Dcrosshair: false,
      logLevel: "error",
    });
    const canvas = document.createElement("div").appendChild(document.createElement("canvas"));
    await nv.attachToCanvas(canvas, false);
    nv.setCustomSliceShader(WINDOWED_SLICE);
    const shape = grid.extent.map((mm) => Math.max(Math.round(mm / STAND_IN_MM), 2));
    const spacing = grid.extent.map((mm, axis) => mm / shape[axis]);
    const rows = spacing.map((mm, axis) => [0, 0, 0, (mm - grid.extent[axis]) / 2].with(axis, mm));
    const blank = new Uint8Array(shape[0] * shape[1] * shape[2]).fill(1, 0, 1);
    const file = niivue.NVImage.createNiftiArray(shape, spacing, [...rows.flat(), 0, 0, 0, 1], UINT8, blank);
    nv.addVolume(await niivue.NVImage.loadFromUrl({ url: file.buffer, name: "stand-in.nii" }));
    return new Renderer(nv, grid, shape);
  }

  constructor(nv, grid, solidShape) {
    Object.assign(this, { nv, grid, solidShape, gl: nv.gl, canvas: nv.canvas });
  }

  /** A texture of grey voxels on the grid, or of RGBA voxels of `solidShape`. */
  upload(voxels, { solid = false } = {}) {
    const { gl } = this;
    const texture = gl.createTexture();
    gl.activeTexture(gl.TEXTURE0);
    gl.bindTexture(gl.TEXTURE_3D, texture);
    gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1);
    for (const side of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T, gl.TEXTURE_WRAP_R]) {
      gl.texParameteri(gl.TEXTURE_3D, side, gl.CLAMP_TO_EDGE);
    }
    gl.texParameteri(gl.TEXTURE_3D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    const [shape, stored, given] = solid ? [this.solidShape, gl.RGBA8, gl.RGBA] : [this.grid.shape, gl.R8, gl.RED];
    gl.texImage3D(gl.TEXTURE_3D, 0, stored, ...shape, 0, given, gl.UNSIGNED_BYTE, voxels);
    return texture;
  }

  release(texture) {
    this.gl.deleteTexture(texture ?? null);
  }

  drawSlice(context, texture, { view, plane }, { level, width }) {
    const { nv, grid } = this;
    nv.scene.crosshairPos = view.point.map((index, axis) => (index + 0.5) / grid.shape[axis]);
    const pan = view.center.map((index, axis) => (grid.middle[axis] - index) * grid.spacing[axis] * view.zoom);
    nv.scene.pan2Dxyzmm = [...pan, view.zoom];
    nv.customSliceShader.use(this.gl);
    this.gl.uniform2f(nv.customSliceShader.uniforms.window, level, width);
    this.#draw(context, texture, niivue.SLICE_TYPE[plane.toUpperCase()]);
  }

  drawSolid(context, texture, view) {
    Object.assign(this.nv.scene, {
      renderAzimuth: view.azimuth,
      renderElevation: view.elevation,
      volScaleMultiplier: 1.45 * view.zoom,
    });
    this.#draw(context, texture, niivue.SLICE_TYPE.RENDER);
  }

  #draw(context, texture, sliceType) {
    const { nv, gl, canvas } = this;
    const { width, height } = context.canvas;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    nv.opts.sliceType = sliceType;
    nv.volumeTexture = texture;
    gl.activeTexture(gl.TEXTURE0);
    gl.bindTexture(gl.TEXTURE_3D, texture);
    nv.drawScene();
    context.drawImage(canvas, 0, 0);
  }
}
