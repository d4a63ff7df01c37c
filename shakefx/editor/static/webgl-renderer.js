// Draw a frame through a mesh from preview_mesh.py, whose texture coordinates the server has computed.
// Positions and rectangles are fractions of the frame's size.

import { getElement } from "./dom.js";
import { sessionInfo } from "./video-info.js";

const VERTEX_SHADER = `
  attribute vec2 gridPosition, textureCoordinate;
  uniform vec4 cropRect;
  varying vec2 outputPosition, sourcePosition;
  void main() {
    outputPosition = cropRect.xy + gridPosition * cropRect.zw;
    sourcePosition = textureCoordinate;
    gl_Position = vec4(outputPosition.x * 2. - 1., 1. - outputPosition.y * 2., 0, 1);
  }`;

const EDGE_MODES = { mirror: 0, stretch: 1, black: 2 }; // any other mode is drawn as mirror
const FRAGMENT_SHADER = `
  precision highp float;
  uniform sampler2D currentFrame, displayedFrame;  // these differ during hit-stop
  uniform sampler2D keepMask;  // white in the keep regions
  uniform vec4 activeArea;
  uniform vec2 exposure;  // from compute_exposure in color_effects.py
  uniform float split;
  uniform int edgeMode;
  varying vec2 outputPosition, sourcePosition;

  vec3 sampleSource(vec2 position) {
    // Sample further away, or a displaced copy of a keep region would appear beside it.
    if (texture2D(keepMask, position).r > .5) position += position - outputPosition;
    vec2 areaPosition = (position - activeArea.xy) / activeArea.zw;
    vec2 boundedPosition = clamp(areaPosition, 0., 1.);
    if (edgeMode == ${EDGE_MODES.black} && areaPosition != boundedPosition) return vec3(0);
    if (edgeMode == ${EDGE_MODES.mirror}) boundedPosition = 1. - abs(1. - abs(areaPosition));
    return texture2D(displayedFrame, activeArea.xy + clamp(boundedPosition, .002, .998) * activeArea.zw).rgb;
  }

  void main() {
    vec3 staticColor = texture2D(currentFrame, outputPosition).rgb;
    vec3 color = sampleSource(sourcePosition);
    if (split > 0.) {
      color.r = sampleSource(sourcePosition - vec2(split, 0)).r;
      color.b = sampleSource(sourcePosition + vec2(split, 0)).b;
    }
    color = mix(color, staticColor, texture2D(keepMask, outputPosition).r);
    color = 1. - exposure.y * (1. - color) / (1. + color * (exposure.x - 1.));
    gl_FragColor = vec4(color, 1);
  }`;

const FULL_FRAME_RECT = [0, 0, 1, 1];
const IDENTITY_UNIFORMS = { cropRect: FULL_FRAME_RECT, activeArea: FULL_FRAME_RECT, exposure: [1, 1], split: 0 };
const [COLUMN_COUNT, ROW_COUNT] = sessionInfo.meshSize;

export const canvas = getElement("live");
const gl = canvas.getContext("webgl", { alpha: false, antialias: false, preserveDrawingBuffer: true });
export const hasWebGl = Boolean(gl);

const gridPositions = buildGridPositions();
const triangleIndices = buildTriangleIndices();
let program;
let textureCoordinateBuffer;
let emptyMaskTexture;
if (hasWebGl) {
  program = createProgram();
  gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
  gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, triangleIndices, gl.STATIC_DRAW);
  createAttributeBuffer("gridPosition", gridPositions);
  textureCoordinateBuffer = createAttributeBuffer("textureCoordinate", gridPositions);
  emptyMaskTexture = uploadTexture(new ImageData(1, 1));
}

// Return the x and y of each vertex, row by row.
function buildGridPositions() {
  const positions = [];
  for (let row = 0; row < ROW_COUNT; row++) {
    for (let column = 0; column < COLUMN_COUNT; column++) {
      positions.push(column / (COLUMN_COUNT - 1), row / (ROW_COUNT - 1));
    }
  }
  return new Float32Array(positions);
}

// Return the vertex indices of two triangles for each grid cell.
function buildTriangleIndices() {
  const indices = [];
  for (let row = 0; row < ROW_COUNT - 1; row++) {
    for (let column = 0; column < COLUMN_COUNT - 1; column++) {
      const topLeft = row * COLUMN_COUNT + column;
      const bottomLeft = topLeft + COLUMN_COUNT;
      indices.push(topLeft, topLeft + 1, bottomLeft, topLeft + 1, bottomLeft, bottomLeft + 1);
    }
  }
  return new Uint16Array(indices);
}

function compileShader(type, sourceCode) {
  const shader = gl.createShader(type);
  gl.shaderSource(shader, sourceCode);
  gl.compileShader(shader);
  return shader;
}

function createProgram() {
  const newProgram = gl.createProgram();
  gl.attachShader(newProgram, compileShader(gl.VERTEX_SHADER, VERTEX_SHADER));
  gl.attachShader(newProgram, compileShader(gl.FRAGMENT_SHADER, FRAGMENT_SHADER));
  gl.linkProgram(newProgram);
  gl.useProgram(newProgram);
  return newProgram;
}

function createAttributeBuffer(attributeName, values) {
  const buffer = gl.createBuffer();
  const attributeLocation = gl.getAttribLocation(program, attributeName);
  gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
  gl.bufferData(gl.ARRAY_BUFFER, values, gl.DYNAMIC_DRAW);
  gl.enableVertexAttribArray(attributeLocation);
  gl.vertexAttribPointer(attributeLocation, 2, gl.FLOAT, false, 0, 0);
  return buffer;
}

export function uploadTexture(image, texture = gl.createTexture()) {
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, image);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_S, gl.CLAMP_TO_EDGE);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_T, gl.CLAMP_TO_EDGE);
  return texture;
}

export const deleteTexture = (texture) => gl.deleteTexture(texture);

// Draw the textures through `mesh`. Whatever the mesh does not cover is drawn unmodified from `currentFrame`.
export function drawFrame(mesh, currentFrame, displayedFrame, keepMask) {
  gl.viewport(0, 0, canvas.width, canvas.height);
  const isFullyCovered = mesh?.cropRect.every((value, index) => value === FULL_FRAME_RECT[index]);
  if (!isFullyCovered) {
    drawPass(gridPositions, IDENTITY_UNIFORMS, {
      currentFrame,
      displayedFrame: currentFrame,
      keepMask: emptyMaskTexture,
    });
  }
  if (mesh) {
    const textureCoordinates = new Float32Array(Uint8Array.fromBase64(mesh.textureCoordinates).buffer);
    drawPass(textureCoordinates, mesh, { currentFrame, displayedFrame, keepMask: keepMask ?? emptyMaskTexture });
  }
}

function drawPass(textureCoordinates, { cropRect, activeArea, exposure, split, edges }, texturesBySampler) {
  const getLocation = (uniformName) => gl.getUniformLocation(program, uniformName);
  Object.entries(texturesBySampler).forEach(([samplerName, texture], textureUnit) => {
    gl.activeTexture(gl.TEXTURE0 + textureUnit);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.uniform1i(getLocation(samplerName), textureUnit);
  });
  gl.uniform4fv(getLocation("cropRect"), cropRect);
  gl.uniform4fv(getLocation("activeArea"), activeArea);
  gl.uniform2fv(getLocation("exposure"), exposure);
  gl.uniform1f(getLocation("split"), split);
  gl.uniform1i(getLocation("edgeMode"), EDGE_MODES[edges] ?? EDGE_MODES.mirror);
  gl.bindBuffer(gl.ARRAY_BUFFER, textureCoordinateBuffer);
  gl.bufferSubData(gl.ARRAY_BUFFER, 0, textureCoordinates);
  gl.drawElements(gl.TRIANGLES, triangleIndices.length, gl.UNSIGNED_SHORT, 0);
}
